import asyncio
import time

import pytest

from mullover import ModelReply, Price, ProviderError
from mullover.core.budget import tally
from mullover.core.errors import RateLimited
from mullover.runtime.client import ATTEMPTS
from mullover.runtime.pool import ModelRef, apportion
from tests.support.contexts import ask, context, question
from tests.support.scripted import Scripted, in_turn, obliging

pytestmark = pytest.mark.usefixtures("no_waiting")

OVERLOADED = ProviderError("529", retryable=True)


async def test_five_failures_in_a_row_are_outlasted_and_each_counts(tmp_path):
    async with context(tmp_path, Scripted(in_turn(*[OVERLOADED] * 5, "ok"))) as (ctx, journal):
        assert await ask(ctx) == "ok"
        assert tally(journal.charges()).calls == 6


@pytest.mark.parametrize(("error", "attempts"), [(OVERLOADED, ATTEMPTS), (ProviderError("401"), 1)])
async def test_retries_are_bounded_and_a_dead_model_is_left_alone(tmp_path, error, attempts):
    async with context(tmp_path, model := Scripted(in_turn(error))) as (ctx, _):
        for _ in range(2):
            with pytest.raises(ProviderError, match=str(error)):
                await ask(ctx)
    assert len(model.requests) == attempts


async def test_a_request_that_hangs_is_ended_retried_and_charged_in_full(tmp_path):
    model = Scripted(lambda request: asyncio.Event().wait() if len(model.requests) == 1 else "ok")
    async with context(tmp_path, model, timeout=0.2) as (ctx, journal):
        assert await ask(ctx) == "ok"
        hung, _ = journal.charges()
    assert (hung.output_tokens, hung.estimated) == (100, True)


async def test_a_rate_limit_holds_up_every_call_then_narrows_and_recovers(tmp_path):
    started, inside, widths = [], [], []

    async def script(request):
        started.append(time.monotonic())
        if len(started) == 1:
            return RateLimited("429", retry_after=0.2)
        inside.append(request)
        widths.append(len(inside))
        await asyncio.sleep(0.005)
        inside.pop()
        return "ok"

    async with context(tmp_path, Scripted(script), concurrency=4) as (ctx, _):
        assert await ctx.gather([ask] * 40) == ["ok"] * 40
    assert min(started[4:]) >= started[0] + 0.2
    assert max(widths[3:6]) < 4 == max(widths[6:])


async def test_a_rate_limit_holds_up_the_providers_other_models_too(tmp_path):
    limited = Scripted(in_turn(RateLimited("429", retry_after=0.2), "ok"), name="openai:a")
    other = Scripted(lambda request: str(time.monotonic()), name="openai:b")

    async def ask_the_other(ctx):
        while not limited.requests:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.01)
        ref = ModelRef(number=1, name=other.name, abilities=other.abilities)
        return (await ctx.request(question(), float, model=ref)).value

    async with context(tmp_path, limited, other) as (ctx, _):
        began = time.monotonic()
        _, asked = await ctx.gather([ask, ask_the_other])
    assert asked >= began + 0.2


async def test_missing_usage_is_estimated_and_marked(tmp_path):
    model = Scripted(in_turn(ModelReply(text="x" * 30)), price=Price(input=1e6, output=1e6))
    async with context(tmp_path, model) as (ctx, journal):
        await ask(ctx, "y" * 60)
        usage = tally(journal.charges())
    assert (usage.input_tokens, usage.output_tokens) == (20, 10)
    assert (usage.cost_usd, usage.estimated) == (30, True)


async def test_an_unknown_price_is_never_shown_as_zero(tmp_path):
    async with context(tmp_path, Scripted(obliging)) as (ctx, journal):
        await ask(ctx)
        assert tally(journal.charges()).cost_usd is None


async def test_a_bug_in_the_callers_model_is_a_provider_error(tmp_path):
    async with context(tmp_path, Scripted(in_turn(KeyError("oops")))) as (ctx, _):
        with pytest.raises(ProviderError, match="oops"):
            await ask(ctx)


async def test_another_model_stands_in_for_one_that_is_down(tmp_path):
    down = Scripted(in_turn(ProviderError("No quota.")), name="down")
    async with context(tmp_path, down, Scripted(in_turn("ok"), name="up")) as (ctx, journal):
        assert [await ask(ctx), await ask(ctx)] == ["ok", "ok"]
        assert journal.warnings() == ["up stands in for down. No quota."]
    assert len(down.requests) == 1


@pytest.mark.parametrize(
    ("ratio", "slots", "shares"),
    [((3, 2), 5, [3, 2]), ((4, 1), 5, [4, 1]), ((3, 2), 7, [4, 3]), ((1, 0), 3, [3, 0])],
)
def test_slots_are_assigned_by_largest_remainders(ratio, slots, shares):
    assert [apportion(ratio, slots).count(owner) for owner in (0, 1)] == shares


def test_single_slots_even_out_over_a_run():
    assert sorted(apportion((1, 4), 1, start=n)[0] for n in range(5)) == [0, 1, 1, 1, 1]
