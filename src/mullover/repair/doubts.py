"""Looking for a clean patch where the steps of a task have ended in a doubted one."""

from contextlib import suppress

from mullover.context import Context
from mullover.context.selection import doubts_of, least_doubted
from mullover.core.thought import Thought
from mullover.repair import infill
from mullover.repair.one_call import attempt_patch
from mullover.runtime.replies import ParseError

_FURTHER_TRIES = 6  # of a model that cannot use the evidence, and so samples again


async def outrank(ctx: Context, problem: Thought, doubted: Thought) -> Thought:
    """Return a patch with fewer doubts, or else this one."""
    if all(doubt.kind == "ambiguous" for doubt in doubts_of(doubted)):
        return doubted  # That is the tests' fault, so it would hold of any other patch too.
    best = doubted
    ctx.progress("The patch is doubted. Looking for a better one.")
    with ctx.until_spent(), suppress(ParseError):
        if not infill.suits(ctx.job, ctx.job.lead):
            return least_doubted(best, await attempt_patch(ctx, doubted))
        for variant in range(1, _FURTHER_TRIES + 1):
            best = least_doubted(best, await attempt_patch(ctx.with_job(variant=variant), problem))
            if not doubts_of(best):
                break
    return best
