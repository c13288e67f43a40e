"""Mutation repair: try small edits to the suspects, at the cost of checks and no tokens."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from mullover.context import Context
from mullover.core.check import Verdict
from mullover.core.text import count
from mullover.core.thought import Thought
from mullover.repair import patches
from mullover.repair.auditing import AuditedPatch, Auditor, checks_of
from mullover.repair.mutation_operators import mutations
from mullover.runtime.pool import ModelRef
from mullover.verification.verifier import Candidate
from mullover.workspace.edits import Edit, EditError

_AT_ONCE = 2
_CHECK_SECONDS = 240  # in all, so that a slow check gets few tries
_AFTER_A_PASS = 20  # further mutants to try, since under a weak check several pass
_MOST_PASSING = 4
CAUTION = "No model chose this patch: it is a small edit that passed the check. Read it."


class _Mutant(NamedTuple):
    patch: AuditedPatch
    edit: Edit
    number: int


async def search(
    ctx: Context, problem: Thought, most: int, challenger: ModelRef | None
) -> Thought | None:
    """Return the best of at most so many mutants, if one passes. The others leave no thought."""
    auditor, checks = Auditor(problem, None), checks_of(ctx.job)
    mutants = [
        mutant._replace(patch=await auditor.audit(ctx, mutant.patch, checks))
        for mutant in await _passing(ctx, most)
    ]
    if not mutants:
        return None
    (patch, edit, number), *others = sorted(mutants, key=lambda mutant: len(mutant.patch.doubts))
    rivals = [other.patch.tree for other in others if not other.patch.doubts]
    patch = await auditor.against_rivals(ctx, patch, rivals, checks)
    if challenger and not patch.doubts:  # It would end the run before any model had read it.
        patch = await auditor.against_model(ctx, patch, challenger, checks)
    text = f"{'Change' if edit.replace else 'Remove'} line {edit.line} of {edit.path}."
    found = patches.record(ctx, problem, patches.step_of(ctx.job), text, *patch)
    return ctx.report(found, slips=number)  # the released name of this detail


async def _passing(ctx: Context, most: int) -> list[_Mutant]:
    mutants, tried, seconds = _mutants(ctx), 0, 0.0
    passing: list[_Mutant] = []
    while seconds < _CHECK_SECONDS and len(passing) < _MOST_PASSING:
        if not (batch := dict(islice(mutants, max(0, min(_AT_ONCE, most - tried))))):
            break
        if not tried:
            ctx.progress("Trying small edits, which cost no tokens.")
        verdicts: list[Verdict | None] = []
        with ctx.until_spent() if passing else nullcontext():
            verdicts = await ctx.gather(
                partial(Context.verify, candidate=Candidate(tree=tree)) for tree in batch
            )
        if not verdicts:
            break
        for (tree, edit), verdict in zip(batch.items(), filter(None, verdicts), strict=True):
            tried, seconds = tried + 1, seconds + sum(run.seconds for run in verdict.runs)
            if verdict.verified:
                passing.append(_Mutant(AuditedPatch(tree, verdict), edit, tried))
                most = min(most, tried + _AFTER_A_PASS * ctx.job.audits)
    if tried and not passing:
        ctx.progress(f"Tried {count(tried, 'small edit')}, and none passed.")
    return passing


def _mutants(ctx: Context) -> Iterator[tuple[str, Edit]]:
    job = ctx.job
    assert job.failure.tree
    for edit in mutations(job.failure.localization.suspects):
        with suppress(EditError):
            yield patches.edited(ctx, job.failure.tree, [edit]), edit
