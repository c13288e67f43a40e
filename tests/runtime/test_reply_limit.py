"""Reasoning levels, and the reply limit of a model that thinks."""

import asyncio

import pytest

import mullover
from mullover import Budget, ModelReply, Price
from tests.support.contexts import context, question
from tests.support.experts import helpful
from tests.support.pacing import Paced
from tests.support.scripted import Scripted, in_turn

PRICE = Price(input=4, output=20)


class Thinker(Scripted):
    """Thinks out of sight for so many tokens, and is cut off if the limit is lower."""

    def __init__(self, tokens, price=None, **abilities):
        super().__init__(helpful, price=price, **{"context": 10**6, **abilities})
        self.tokens, self.cut_off = tokens, 0

    async def complete(self, request):
        reply = await super().complete(request)
        await asyncio.sleep(0.001)
        if (written := self.tokens + reply.output_tokens) <= request.max_tokens:
            changes = {"output_tokens": written, "reasoning_tokens": self.tokens}
        else:
            self.cut_off += 1
            changes = {"text": "", "cut_off": True, "output_tokens": request.max_tokens}
        return reply.model_copy(update=changes)

    @property
    def limits(self):
        return [request.max_tokens for request in self.requests]


async def direct(model, **options):
    return await mullover.solve("17 * 23?", models=model, technique="direct", **options)


@pytest.mark.parametrize(
    ("abilities", "options", "level", "limit"),
    [
        ({}, {}, None, 4096),
        ({}, {"effort": "high"}, None, 4096),
        ({}, {"reasoning": "Low"}, "low", 32_000),
        ({}, {"reasoning": "off"}, "off", 4096),
        ({"thinks": True}, {}, "medium", 32_000),
        ({"thinks": True}, {"effort": "low"}, "low", 32_000),
        ({"thinks": True, "reasoning": "high"}, {"effort": "low"}, "high", 32_000),
        ({"thinks": True, "reasoning": "high"}, {"reasoning": "low"}, "low", 32_000),
        ({"thinks": True, "max_output": 50_000}, {}, "medium", 50_000),
        ({"thinks": True, "max_output": 1000}, {}, "medium", 1000),
        ({"thinks": True, "small": True}, {}, "off", 600),
        ({"thinks": True, "small": True}, {"effort": "high"}, "high", 4696),
    ],
)
async def test_the_level_and_the_limit(abilities, options, level, limit):
    await direct(model := Thinker(0, **abilities), **options)
    assert [(request.reasoning, request.max_tokens) for request in model.requests] == [
        (level, limit)
    ]


async def test_an_unknown_level_is_refused():
    with pytest.raises(mullover.ConfigError, match=r"--reasoning.*'hihg'.*high"):
        await direct(Thinker(0), reasoning="hihg")


async def test_thinking_gets_what_the_context_leaves():
    await direct(model := Thinker(0, thinks=True, context=16_000))
    assert 15_000 < model.limits[0] < 16_000


@pytest.mark.parametrize(
    ("abilities", "wasted"), [({"thinks": True}, 0), ({}, 1), ({"context": 32_768}, 1)]
)
async def test_20000_tokens_of_thinking_end_in_an_answer(abilities, wasted):
    result = await direct(model := Thinker(20_000, PRICE, **abilities))
    assert (result.final, model.cut_off, result.usage.reasoning_tokens) == ("391", wasted, 20_000)
    assert await mullover.replay(result.run_id) == result


@pytest.mark.parametrize("thinks", [True, False])
@pytest.mark.parametrize("price", [None, PRICE], ids=["unpriced", "priced"])
async def test_design_wastes_at_most_one_round(thinks, price):
    model = Thinker(20_000, price, thinks=thinks)
    result = await mullover.solve("Rate limiting", task="design", models=model)
    wasted = [limit < 20_000 for limit in model.limits]
    assert result.answer
    assert model.cut_off == sum(wasted) <= 5
    assert wasted == sorted(wasted, reverse=True) or price
    assert (result.usage.cost_usd or 0) <= 2
    assert await mullover.replay(result.run_id) == result


async def test_a_raised_limit_is_kept_on_resuming():
    model, options = Thinker(20_000), {"technique": "vote", "concurrency": 1}
    first = await mullover.solve("17 * 23?", models=model, budget=Budget(max_calls=1), **options)
    result = await mullover.resume(first.run_id, models=model, budget=Budget(max_calls=20))
    assert (result.final, model.cut_off) == ("391", 1)


async def test_a_long_answer_raises_the_limit_too_but_rambling_does_not(tmp_path):
    long = ModelReply(text="word " * 100, cut_off=True, input_tokens=1, output_tokens=100)
    for small, later in ((False, 300), (True, 100)):
        model = Scripted(in_turn(long, "ok"), small=small)
        async with context(tmp_path / str(small), model) as (ctx, _):
            for _ in range(2):
                await ctx.request(question(), str)
        assert [request.max_tokens for request in model.requests] == [100, 300, later]


async def test_the_users_limit_is_never_raised_and_the_cure_is_named():
    result = await direct(model := Thinker(20_000, thinks=True, max_output=6000))
    assert (result.answer, set(model.limits)) == (None, {6000})
    assert any("cut off while thinking. Lower --reasoning" in text for text in result.warnings)


@pytest.mark.parametrize("budget", [Budget(max_tokens=3000), Budget(max_cost=0.05)])
async def test_a_small_budget_still_buys_one_call(budget):
    result = await direct(model := Thinker(1500, PRICE, thinks=True), budget=budget)
    assert (result.final, len(model.requests)) == ("391", 1)


async def test_a_limit_too_low_to_finish_is_not_paid_for():
    model = Thinker(20_000, thinks=True)
    result = await mullover.solve(
        "17 * 23?", models=model, technique="vote", concurrency=1, budget=Budget(max_tokens=55_000)
    )
    assert (result.final, result.stop_reason, model.cut_off) == ("391", "budget", 0)


@pytest.mark.parametrize("characters", [0, 40_000])
async def test_the_default_budget_holds_a_round_of_calls_at_once(characters):
    model = Paced(script=helpful)
    model.price, model.abilities = PRICE, mullover.Abilities(thinks=True, context=10**6)

    async def five(ctx, problem):
        await ctx.gather([lambda branch: branch.ask(problem, "Well?")] * 5)
        return ctx.add(problem, "answer", "Done")

    await mullover.solve("Think" + "." * characters, models=model, technique=five)
    limits = [request.max_tokens for request in model.requests]
    assert (model.rounds, min(limits) >= 8192) == ([5], True)
    assert sum(PRICE.of(characters, limit) for limit in limits) <= 2
