"""Hints after a give-up, in a chain, and that come to nothing."""

import pytest

import mullover
from tests.support.bugs import FIX, editing, rate, repair, strong
from tests.support.scripted import calls

CHECK = "python3 -Sc 'import prices as p; assert p.tax(20) == 4'"
GIVES_UP = calls(("give_up", {"reason": "I need the tax law."}))


async def test_a_fix_that_follows_a_give_up_is_not_unsolved(root):
    first = await repair(root, model := strong(GIVES_UP, FIX), check=CHECK)
    result = await mullover.resume(first.run_id, models=model, hint="It is a fifth.")
    assert (result.verification, result.details.get("unsolved")) == ("verified", None)


@pytest.mark.parametrize("reply", [rate(5, 3), GIVES_UP])
async def test_a_hint_that_comes_to_nothing_keeps_the_earlier_patch_and_says_so(root, reply):
    model = strong(FIX, reply)
    first = await repair(root, model, check=CHECK, options=["repair.checks=1"])
    result = await mullover.resume(first.run_id, models=model, hint="Use tenths.")
    assert (result.verification, result.patch) == ("verified", first.patch)
    assert any('"Use tenths." came to nothing' in warning for warning in result.warnings)


async def test_a_hint_continues_the_last_task_of_a_chain(root):
    done = calls(text="Reworded.")
    rewordings = calls(editing("A fifth", "One fifth")), calls(editing("fifth", "5th"))
    model = strong(FIX, rewordings[0], done, rewordings[1], done)
    first = await repair(root, model, check=CHECK, task="debug,refactor")
    result = await mullover.resume(first.run_id, models=model, hint="Use a digit.")
    assert (result.verification, result.usage.calls) == ("verified", 5)
    assert "One 5th" in result.patch
