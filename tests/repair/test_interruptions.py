"""Kills and limits at each stage of the workflow: two attempts, the causes, and a forked one."""

import asyncio

import pytest

import mullover
from mullover import Budget, Price
from mullover.runtime.runs import RunFolder
from tests.support.bugs import cause, rate, repair, strong, until_the_tree
from tests.support.pacing import killed_at
from tests.support.scripted import Scripted, calls, in_turn

BRIEF = {
    "options": ["repair.checks=1"],
    "check": "python3 -Sc 'import prices as p; assert p.tax(20) == 4'",
}
CALLS = 4


def slow_learner():
    return strong(until_the_tree([cause("True.")]))


async def test_a_run_stopped_after_any_call_resumes_and_pays_for_none_twice(root):
    model = strong(until_the_tree([cause("True.")], in_turn(rate(4, 3), rate(3, 5))))
    result = await repair(root, model, budget=Budget(max_calls=1))
    for limit in range(2, 10):
        assert (result.stop_reason, len(model.requests)) == ("budget", limit - 1)
        result = await mullover.resume(result.run_id, models=model, budget=Budget(max_calls=limit))
    assert (result.verification, result.usage.calls, len(model.requests)) == ("verified", 9, 9)


@pytest.mark.parametrize("effects", range(9))
def test_a_killed_run_resumes_and_asks_again_only_what_was_in_flight(root, effects):
    assert killed_at(effects, lambda: repair(root, slow_learner(), **BRIEF), "record")
    run_id = next(RunFolder.all()).id
    before = mullover.load(run_id)

    result = asyncio.run(mullover.resume(run_id, models=(model := slow_learner())))

    assert result.verification == "verified"
    assert {(t.id, t.text) for t in before.thoughts} <= {(t.id, t.text) for t in result.thoughts}
    assert before.usage.calls + len(model.requests) == result.usage.calls <= CALLS + 1


class Verbose(Scripted):
    """Is billed for a long reply."""

    async def complete(self, request):
        reply = await super().complete(request)
        return reply.model_copy(update={"output_tokens": min(2000, request.max_tokens)})


@pytest.mark.parametrize(("limit", "unit"), [("max_tokens", 1), ("max_cost", 1e-6)])
async def test_a_limit_on_spending_holds_throughout(root, limit, unit):
    model = Verbose(slow_learner().script, price=Price(input=1, output=1), tools=True)
    result = await repair(root, model, budget=Budget(**{limit: unit}), **BRIEF)
    stops = set()
    for tokens in range(1000, 20_000, 1000):
        stops.add(result.usage.calls)
        more = Budget(**{limit: tokens * unit})
        result = await mullover.resume(result.run_id, models=model, budget=more)
        assert result.usage.input_tokens + result.usage.output_tokens <= tokens
    assert result.verification == "verified"
    assert stops >= {0, 1, CALLS - 1}  # the question about causes is short, so it may fit early


async def test_the_deadline_ends_a_command_and_keeps_the_failed_patch(root):
    sleeps = calls(("run", {"command": "sleep 55"}))
    model = strong(rate(4, 3), sleeps)
    result = await repair(root, model, check=BRIEF["check"], budget=Budget(max_time=15))
    assert (result.stop_reason, result.verification) == ("deadline", "failed")
    assert "+    return cents // 3" in result.patch
