"""No limit is passed, by the provider's own count."""

import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mullover
from mullover import Budget, ConfigError, ModelReply, Price, ProviderError
from tests.support.scripted import Scripted, obliging, prompt

PRICE = Price(input=3, output=15)


class Meter(Scripted):
    """Bills anything up to a token a byte and a full reply, also for calls that it then drops."""

    def __init__(self, seed):
        super().__init__(obliging, price=PRICE)
        self.rng, self.bills = random.Random(seed), []

    async def complete(self, request):
        share = self.rng.choice([0.05, 0.3, 1])
        read, written = int(len(prompt(request).encode()) * share), int(request.max_tokens * share)
        fate = self.rng.choices(["answer", "refuse", "drop"], [8, 1, 1])[0]
        self.bills.append((0, 0) if fate == "refuse" else (read, written))
        for _ in range(self.rng.randrange(30)):
            await asyncio.sleep(0)
        if fate != "answer":
            raise ProviderError(fate, retryable=True, retry_after=0, billed=fate == "drop")
        text = (await super().complete(request)).text
        return ModelReply(text=text, input_tokens=read, output_tokens=written)


@settings(max_examples=150)
@given(
    calls=st.integers(0, 60),
    tokens=st.none() | st.integers(0, 80_000),
    cost=st.none() | st.floats(0, 1),
    concurrency=st.integers(1, 32),
    seed=st.integers(),
)
def test_no_limit_is_passed_at_any_concurrency(calls, tokens, cost, concurrency, seed):
    model, budget = Meter(seed), Budget(max_calls=calls, max_tokens=tokens, max_cost=cost)
    result = mullover.solve_sync(
        "왜 느리지? " * 20,
        models=model,
        task="debug",
        method_generate="sample",
        n_generate=8,
        budget=budget,
        concurrency=concurrency,
    )
    billed = sum(map(sum, model.bills))
    assert result.usage.calls == len(model.bills) <= calls
    assert billed <= result.usage.input_tokens + result.usage.output_tokens
    assert tokens is None or result.usage.input_tokens + result.usage.output_tokens <= tokens
    assert cost is None or sum(PRICE.of(*bill) for bill in model.bills) <= cost + 1e-8
    assert result.stop_reason in ("budget", "finished")


async def test_an_exhausted_budget_returns_the_best_so_far_and_more_budget_goes_on():
    options = {"task": "debug", "n_evaluate": 1}
    whole = await mullover.solve("It is slow", models=Scripted(obliging), **options)
    model = Scripted(obliging)
    short = await mullover.solve("It is slow", models=model, budget=Budget(max_calls=10), **options)

    assert (short.stop_reason, short.usage.calls, short.error) == ("budget", 9, None)
    best = max((t for t in short.thoughts if t.kind == "cause"), key=lambda t: t.score)
    assert short.answer.startswith(f"## Root cause\n\n{best.text}")
    assert "## Implementation plan" in short.answer
    assert await mullover.resume(short.run_id, models=model) == short

    more = await mullover.resume(short.run_id, models=model, budget=Budget(max_calls=50))
    assert (more.stop_reason, more.answer, more.warnings) == ("finished", whole.answer, ())
    assert {(t.id, t.text) for t in short.thoughts} < {(t.id, t.text) for t in more.thoughts}
    assert len({request.seed for request in model.requests}) == len(model.requests)


async def test_a_call_waits_for_those_in_flight_before_it_is_refused():
    # There is room to reserve for one call at a time, and to pay for them all.
    result = await mullover.solve(
        "It is slow",
        models=Scripted(obliging),
        task="debug",
        technique="tree",
        budget=Budget(max_tokens=16_000),
    )
    assert result.stop_reason == "finished"


async def test_the_deadline_ends_a_call_in_flight_and_replays_so():
    model = Scripted(lambda r: asyncio.Event().wait() if len(model.requests) > 1 else obliging(r))
    result = await mullover.solve(
        "Slow", models=model, task="debug", technique="tree", budget=Budget(max_time=1)
    )
    assert (result.stop_reason, result.usage.estimated) == ("deadline", True)
    assert result.answer.startswith("## Root cause")
    assert await mullover.replay(result.run_id) == result


async def test_a_cost_cap_on_a_model_of_unknown_price_is_refused():
    with pytest.raises(ConfigError, match="price of scripted is unknown"):
        await mullover.solve("Why?", models=Scripted(obliging), budget=Budget(max_cost=1))
