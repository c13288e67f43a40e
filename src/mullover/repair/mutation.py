"""Mutation repair: try small edits to the suspects, at the cost of checks and no tokens."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from mullover.context import Context
from mullover.context.job import Job
from mullover.core.text import count
from mullover.core.thought import Thought
from mullover.repair import patches
from mullover.repair.mutation_operators import mutations
from mullover.verification.verifier import Candidate
from mullover.workspace.edits import Edit, EditError

_AT_ONCE = 2
_CHECK_SECONDS = 240  # in all, so that a slow check gets few tries
_CAUTION = "No model chose this patch: it is the first small edit that passed the check. Read it."


async def search(ctx: Context, problem: Thought, most: int) -> Thought | None:
    """Return the first of at most so many mutants that is verified. The others leave no thought."""
    mutants, tried, seconds = islice(_mutants(ctx.job), most), 0, 0.0
    while seconds < _CHECK_SECONDS and (batch := dict(islice(mutants, _AT_ONCE))):
        if not tried:
            ctx.progress("Trying small edits, which cost no tokens.")
        verdicts = await ctx.gather(
            partial(Context.verify, candidate=Candidate(tree=tree)) for tree in batch
        )
        for (tree, edit), verdict in zip(batch.items(), filter(None, verdicts), strict=True):
            tried, seconds = tried + 1, seconds + sum(run.seconds for run in verdict.runs)
            if verdict.verified:
                ctx.warn(_CAUTION)
                text = f"{'Change' if edit.replace else 'Remove'} line {edit.line} of {edit.path}."
                found = await patches.submit(ctx, problem, patches.step_of(ctx.job), text, tree)
                return ctx.report(found, slips=tried)  # the released name of this detail
    if tried:
        ctx.progress(f"Tried {count(tried, 'small edit')}, and none passed.")
    return None


def _mutants(job: Job) -> Iterator[tuple[str, Edit]]:
    assert job.failure.tree
    for edit in mutations(job.failure.localization.suspects):
        with suppress(EditError):
            yield patches.edited(job, job.failure.tree, [edit]), edit
