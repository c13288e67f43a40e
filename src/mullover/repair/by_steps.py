"""A patch by the task's own steps: for `--technique tree`, and for a model that infills.

    1. If there is no check, have a model write a failing test.
    2. Ask for a patch outright.
    3. If that fails, try mutations, which cost no tokens.
    4. If those fail, search a tree of causes, probes and patches.
    5. If the audit doubts the patch that passed, look for a clean one.
    6. Write up the patch.

A refactoring takes the same steps, except 1 and 3, with a check that must keep passing.
"""

from contextlib import nullcontext
from dataclasses import replace

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import Suite
from mullover.context.selection import doubts_of, is_alive, is_verified, least_doubted
from mullover.core.budget import Exhausted
from mullover.core.check import Verdict
from mullover.core.errors import ConfigError, ProviderError
from mullover.core.thought import Thought
from mullover.repair import (
    checking,
    doubts,
    infill,
    mutation,
    patches,
    reproducer,
    reproduction,
    step_search,
)
from mullover.repair.baseline import collect_context
from mullover.repair.one_call import attempt_patch
from mullover.repair.proofs import writer_for
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.tree import TreeSearch, finish
from mullover.verification.verifier import Candidate
from mullover.workspace.edits import EditError

_REPRODUCTION_TRIES = 2


async def repair(
    ctx: Context,
    problem: Thought,
    search: TreeSearch,
    max_mutations: int,
    tries: int | None = None,
    challenger: ModelRef | None = None,
) -> Thought | None:
    """Return the last thought of the best answer, if any.

    So many `tries` replace the search. The `challenger` writes tests to break a mutation.
    """
    task, has_users_check = ctx.job.definition, bool(ctx.job.verifier)
    fixes_a_bug = bool(task.patch_step) and not task.is_refactoring
    if fixes_a_bug and not has_users_check:
        ctx, problem = await _reproduce(ctx, problem)

    first = problem
    if ctx.job.verifier:
        for variant in range(tries or 1):
            first = await attempt_patch(ctx.with_job(variant=variant) if variant else ctx, problem)
            if is_verified(first):
                break
        else:
            ctx.progress("The first try did not pass.")

    # A model that can find the fault is a better bet, and a model's own test is too easily passed.
    mutates = fixes_a_bug and has_users_check and infill.suits_all(ctx.job)
    best: Thought | None = first
    if mutates and (doubts_of(first) or not is_verified(first)):
        with ctx.until_spent() if is_verified(first) else nullcontext():
            mutant = await mutation.search(ctx.scope(), problem, max_mutations, challenger)
            best = least_doubted(mutant or first, first)

    if not (best and is_verified(best)):
        if tries:
            return None
        search = search.sized(ctx.job, problem)
        tried = [first] if first is not problem and first.score else []
        ctx, problem = await search.prepare(ctx, problem)
        best = await step_search.search(ctx, problem, search, tried)
    if best and doubts_of(best) and not tries:
        best = await doubts.outrank(ctx.scope(), problem, best)
    if best and is_verified(best) and not best.model:
        ctx.warn(mutation.CAUTION)
    best = best and await _write_up(ctx.scope(), best)
    if best and ctx.job.failure.suite and not ctx.job.verifier:
        best = await _against_suite(ctx.scope(), best)
    return best if best and is_alive(best) else None


async def _against_suite(ctx: Context, best: Thought) -> Thought:
    """Run the existing suite on a patch that no test of the problem has checked."""
    if not (tree := best.snapshot) or tree == ctx.job.failure.tree:
        return best
    verdict = await checking.verify(ctx, tree, None)
    if verdict and not verdict.verified:
        step = patches.step_of(ctx.job)
        text = next((t.text for t in reversed(ctx.lineage(best)) if t.kind == step.name), "")
        best = patches.record(ctx, best, step, text, tree, verdict)
    return checking.report(ctx, best, None)


async def _reproduce(ctx: Context, problem: Thought) -> tuple[Context, Thought]:
    """Make a model's failing test the check. If none fails, nothing changes."""
    feedback = ""
    for _ in range(_REPRODUCTION_TRIES):
        try:
            test = await reproduction.write_test(ctx, problem, feedback)
            job = await collect_context(ctx, test.tree, problem.text, test.check)
        except (ParseError, EditError, ConfigError) as error:
            feedback = str(error)
            continue
        if not job.suite_is_check:
            ctx.warn(reproducer.CAUTION)
        ctx = ctx.scope()
        ctx.job = _guarded(ctx, job, ctx.job.failure.suite)
        fields = {"model": test.model, "snapshot": test.tree, "evidence": (test.evidence,)}
        posed = ctx.pose(problem, problem.text, data=job.failure.facts, **fields)
        found = {"path": test.evidence.source, "command": test.check.command}
        found["failure"] = job.failure.localization.failure
        return ctx, ctx.report(checking.report(ctx, posed, None), reproduction=found)
    ctx.warn("No test reproduced the problem, so nothing checks the patch. Give --check to verify.")
    return ctx, problem


def _guarded(ctx: Context, job: Job, suite: Suite | None) -> Job:
    """Make the job's verifier, which runs a model's test, also run the existing suite."""
    own, job = job.verifier, replace(job, failure=job.failure.model_copy(update={"suite": suite}))

    async def verifier(candidate: Candidate, /) -> Verdict | None:
        assert own
        assert candidate.tree
        verdict = await checking.guarded(job, await own(candidate), candidate.tree)
        return checking.warn_of(ctx, verdict)

    return replace(job, verifier=verifier)


async def _write_up(ctx: Context, winner: Thought) -> Thought:
    """Explain the patch. A verified one is worth returning even if that fails."""
    try:
        if is_verified(winner) and infill.suits_all(ctx.job):
            return await infill.explain(ctx, winner)
        return await finish(ctx, winner, writer_for)
    except (Exhausted, ProviderError, ParseError) as why:
        if not any(map(is_verified, ctx.trajectory(winner).path)):
            raise
        ctx.warn(f"The patch is verified, but the write-up was left out. {why}")
        return winner
