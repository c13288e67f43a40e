"""Hints after a give-up, in a chain, and that come to nothing."""

import mullover
from tests.support.bugs import FIX, repair, strong
from tests.support.scripted import calls

CHECK = "python3 -Sc 'import prices as p; assert p.tax(20) == 4'"
GIVES_UP = calls(("give_up", {"reason": "I need the tax law."}))


async def test_a_fix_that_follows_a_give_up_is_not_unsolved(root):
    first = await repair(root, model := strong(GIVES_UP, FIX), check=CHECK)
    result = await mullover.resume(first.run_id, models=model, hint="It is a fifth.")
    assert (result.verification, result.details.get("unsolved")) == ("verified", None)
