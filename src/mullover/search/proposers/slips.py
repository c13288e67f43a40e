"""Patches that cost checks and no tokens: code tries to undo the commonest slips."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from mullover.context import Context
from mullover.context.job import Job
from mullover.core.check import Verdict
from mullover.core.text import count
from mullover.core.thought import Thought
from mullover.search.proposers import patches
from mullover.tools.mutation_operators import mutations
from mullover.workspace.edits import Edit, EditError

_AT_ONCE = 2
_CHECK_SECONDS = 240  # in all, so that a slow check gets few tries
_CAUTION = "No model chose this patch: it is the first small edit that passed the check. Read it."


async def undo(ctx: Context, problem: Thought, most: int) -> Thought | None:
    """The first of so many small edits that the check verifies. The others leave no thought."""
    job, candidates = ctx.job, islice(_candidates(ctx.job), most)
    tried, seconds = 0, 0.0
    while seconds < _CHECK_SECONDS and (batch := dict(islice(candidates, _AT_ONCE))):
        if not tried:
            ctx.progress("Trying small edits, which cost no tokens.")
        verdicts = await ctx.gather(partial(_verdict, tree=tree) for tree in batch)
        for (tree, edit), verdict in zip(batch.items(), verdicts, strict=True):
            tried, seconds = tried + 1, seconds + sum(run.seconds for run in verdict.runs)
            if verdict.verified:
                assert job.definition.patch_step
                verb = "Change" if edit.replace else "Remove"
                text = f"{verb} line {edit.line} of {edit.path}."
                ctx.warn(_CAUTION)
                step = job.definition.patch_step
                found = await patches.submit(ctx, problem, step, text, tree)
                return ctx.report(found, slips=tried)
    if tried:
        ctx.progress(f"Tried {count(tried, 'small edit')}, and none passed.")
    return None


def _candidates(job: Job) -> Iterator[tuple[str, Edit]]:
    assert job.case.tree
    for edit in mutations(job.case.localization.suspects):
        with suppress(EditError):
            yield patches.edited(job, job.case.tree, [edit]), edit


async def _verdict(ctx: Context, tree: str) -> Verdict:
    return await ctx.job.code.verify(ctx, ctx.job.case, tree)
