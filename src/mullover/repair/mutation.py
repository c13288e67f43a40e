"""Mutation repair: try small edits to the suspects, at the cost of checks and no tokens."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from mullover.context import Context
from mullover.context.selection import doubts_of, least_doubted
from mullover.core.text import count
from mullover.core.thought import Thought
from mullover.repair import patches
from mullover.repair.mutation_operators import mutations
from mullover.verification.verifier import Candidate
from mullover.workspace.edits import Edit, EditError

_AT_ONCE = 2
_CHECK_SECONDS = 240  # in all, so that a slow check gets few tries
_DOUBTED = 4  # mutants that pass with a doubt, after which the check is plainly too weak
CAUTION = "No model chose this patch: it is the first small edit that passed the check. Read it."


async def search(ctx: Context, problem: Thought, most: int) -> Thought | None:
    """Return the first of at most so many mutants that passes with no doubt, or else with fewest.

    Those that fail leave no thought.
    """
    mutants, tried, seconds = islice(_mutants(ctx), most), 0, 0.0
    doubted: list[Thought] = []
    while (
        seconds < _CHECK_SECONDS
        and len(doubted) < _DOUBTED
        and (batch := dict(islice(mutants, _AT_ONCE)))
    ):
        if not tried:
            ctx.progress("Trying small edits, which cost no tokens.")
        verdicts = await ctx.gather(
            partial(Context.verify, candidate=Candidate(tree=tree)) for tree in batch
        )
        for (tree, edit), verdict in zip(batch.items(), filter(None, verdicts), strict=True):
            tried, seconds = tried + 1, seconds + sum(run.seconds for run in verdict.runs)
            if verdict.verified:
                text = f"{'Change' if edit.replace else 'Remove'} line {edit.line} of {edit.path}."
                found = await patches.submit(ctx, problem, patches.step_of(ctx.job), text, tree)
                ctx.report(found, slips=tried)  # the released name of this detail
                if not doubts_of(found):
                    return found
                doubted.append(found)
    if doubted:
        return least_doubted(*doubted)
    if tried:
        ctx.progress(f"Tried {count(tried, 'small edit')}, and none passed.")
    return None


def _mutants(ctx: Context) -> Iterator[tuple[str, Edit]]:
    job = ctx.job
    assert job.failure.tree
    for edit in mutations(job.failure.localization.suspects):
        with suppress(EditError):
            yield patches.edited(ctx, job.failure.tree, [edit]), edit
