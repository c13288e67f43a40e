import asyncio
from functools import partial

import pytest

from mullover import Budget, ModelReply
from mullover.core.budget import Exhausted
from mullover.runtime import replies
from mullover.runtime.replies import ParseError
from tests.support.contexts import ask, context, question
from tests.support.scripted import Scripted, in_turn, obliging, prompt


async def test_equal_requests_are_separate_samples_and_replay_as_such(tmp_path):
    async with context(tmp_path, Scripted(obliging)) as (ctx, _):
        samples = await ctx.gather([ask] * 4)
    async with context(tmp_path, silent := Scripted(obliging), offline=True) as (ctx, _):
        assert await ctx.gather([ask] * 4) == samples
    assert len(set(samples)) == 4
    assert not silent.requests


async def test_a_cut_off_reply_is_asked_for_again_with_more_tokens(tmp_path):
    model = Scripted(in_turn(ModelReply(text="the answer is 39", cut_off=True), "391"))
    async with context(tmp_path, model) as (ctx, _):
        assert await ask(ctx) == "391"
    assert model.requests[1].max_tokens > model.requests[0].max_tokens


@pytest.mark.parametrize("reply", [ModelReply(text="39", cut_off=True), "", "<think>hm</think>"])
async def test_a_cut_off_or_empty_reply_is_never_an_answer_not_even_in_a_replay(tmp_path, reply):
    model = Scripted(in_turn(reply))
    for offline in (False, True):
        async with context(tmp_path, model, offline=offline) as (ctx, _):
            with pytest.raises(ParseError):
                await ask(ctx)
    assert len(model.requests) == (6 if isinstance(reply, str) else 2)


async def test_the_model_is_told_what_was_unparsable(tmp_path):
    model = Scripted(in_turn("Hard to say.", "Score: 7"))
    async with context(tmp_path, model) as (ctx, _):
        assert (await ctx.request(question(), replies.score)).value == 7
    assert prompt(model.requests[1]).endswith("Hard to say.\n\nGive a score from 0 to 10.")


async def test_a_check_outranks_any_number_of_judges(tmp_path):
    async with context(tmp_path, Scripted(obliging)) as (ctx, journal):
        thought = ctx.add(None, "problem", "x")
        assert ctx.assess(thought, None, "judge").score is None
        assert [ctx.assess(thought, value, "judge").score for value in (1, 0.5)] == [1, 0.75]
        ctx.assess(thought, 0, "check")
        assert ctx.assess(thought, 1, "judge").score == journal.thoughts()[0].score == 0


async def test_a_replay_keeps_the_order_of_finishing_and_the_cancellations(tmp_path):
    async def script(request):
        if prompt(request) == "never":
            await asyncio.Event().wait()
        for _ in range(100 * (prompt(request) == "slow")):
            await asyncio.sleep(0)
        return prompt(request)

    async def first_two(ctx):
        async with ctx.branches() as branches:
            for text in ("never", "slow", "quick"):
                branches.start(partial(ask, text=text))
            return [await anext(branches), await anext(branches)]

    model = Scripted(script)
    for _ in range(2):
        async with context(tmp_path, model) as (ctx, _):
            assert await first_two(ctx) == ["quick", "slow"]
    assert len(model.requests) == 3


async def test_a_scope_has_a_budget_of_its_own_that_a_resume_remembers(tmp_path):
    model = Scripted(obliging)
    for _ in range(2):
        async with context(tmp_path, model, budget=Budget(max_calls=9)) as (ctx, journal):
            journal.forget(["budget"])
            with pytest.raises(Exhausted, match="--max-calls"):
                await ctx.scope(Budget(max_calls=2)).gather([ask] * 3)
            await ask(ctx)
    assert len(model.requests) == 3


async def test_branches_that_were_paid_for_finish_when_the_budget_runs_out(tmp_path):
    finished = []

    async def branch(ctx):
        await ask(ctx)
        await asyncio.sleep(0.01)
        finished.append(True)

    async with context(tmp_path, Scripted(obliging), budget=Budget(max_calls=2)) as (ctx, _):
        with pytest.raises(Exhausted):
            await ctx.gather([branch] * 5)
    assert len(finished) == 2
