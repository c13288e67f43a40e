"""The main job: find the cheapest patch that passes the check.

    collect_context   1. Run the check on the untouched code, to learn which tests fail.
                      2. Rank the functions that may be at fault.
    repair            3. If there is no check, have a model write a failing test.
                      4. Ask for a patch outright.
                      5. If that fails, try mutations, which cost no tokens.
                      6. If those fail, search a tree of causes, probes and patches.
                      7. Write up the patch that passed.

Steps 5 and 6 run only if no patch is verified yet. A refactoring takes the same steps, except
3 and 5, with a check that must keep passing.
"""

from dataclasses import replace
from functools import partial

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import FailureContext
from mullover.context.selection import is_alive, is_verified
from mullover.core.budget import Exhausted
from mullover.core.check import CheckSpec
from mullover.core.errors import ConfigError, ProviderError
from mullover.core.text import count, headline
from mullover.core.thought import Thought
from mullover.localization import localize
from mullover.repair import causes, infill, mutation, reproduction
from mullover.repair.attempt import attempt_patch
from mullover.repair.proofs import writer_for
from mullover.runtime.replies import ParseError
from mullover.search.tree import TreeSearch, finish
from mullover.verification import is_test
from mullover.workspace.edits import EditError

_REPRODUCTION_TRIES = 2


async def collect_context(ctx: Context, tree: str, symptom: str, check: CheckSpec | None) -> Job:
    """Return the job with the baseline, the suspects and the verifier. No model is asked."""
    code, refactoring = ctx.job.code, ctx.job.definition.is_refactoring

    async def perform() -> FailureContext:
        runner = await code.runner()
        rank = partial(localize, runner, tree, symptom, spec=check, refactoring=refactoring)
        if not check:
            ranked = await rank(baseline=None, protected=is_test)
            return FailureContext(tree=tree, localization=ranked)

        ctx.progress(f"Running {headline(check.command)} (sandbox: {runner.sandbox.tier})")
        checker = await code.checker(check, tree)
        baseline = await checker.baseline(symptom, expect_failure=not refactoring)
        protected = partial(checker.protected, baseline=baseline)
        ranked = await rank(baseline=baseline, protected=protected)
        # A check that never runs the suspects could verify no patch to them.
        if paths := sorted({suspect.path for suspect in ranked.suspects}):
            await checker.require_live(baseline, paths)
        return FailureContext(tree=tree, check=check, baseline=baseline, localization=ranked)

    arguments = [tree, check and check.command]
    failure = await ctx.call("collect_context", arguments, perform, FailureContext)
    _announce(ctx, failure)
    failure = failure.with_files(ctx.job.failure.localization.files)
    verifier = code.verifier(failure)
    return replace(ctx.job, failure=failure, verifier=verifier, wants_patch=bool(verifier))


async def repair(
    ctx: Context, problem: Thought, search: TreeSearch, max_mutations: int
) -> Thought | None:
    """Return the last thought of the best answer, or None if there is none."""
    task, has_users_check = ctx.job.definition, bool(ctx.job.verifier)
    fixes_a_bug = bool(task.patch_step) and not task.is_refactoring
    if fixes_a_bug and not has_users_check:
        ctx, problem = await _reproduce(ctx, problem)

    tried = []
    if ctx.job.verifier:
        first = await attempt_patch(ctx, problem)
        if is_verified(first):
            return await _write_up(ctx, first)
        ctx.progress("The first try did not pass.")
        tried = [first] if first.score else []

    # A model that can find the fault is a better bet, and a model's own test is too easily passed.
    mutates = fixes_a_bug and has_users_check and infill.suits_all(ctx.job)
    if mutates and (mutant := await mutation.search(ctx.scope(), problem, max_mutations)):
        return await _write_up(ctx, mutant)

    search = search.sized(ctx.job, problem)
    ctx, problem = await search.prepare(ctx, problem)
    best = await causes.search(ctx, problem, search, tried)
    best = best and await _write_up(ctx.scope(), best)
    return best if best and is_alive(best) else None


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
        ctx.warn("A model wrote the test, so passing it proves little. Give --check to verify.")
        ctx = ctx.scope()
        ctx.job = job
        fields = {"model": test.model, "snapshot": test.tree, "evidence": (test.evidence,)}
        return ctx, ctx.pose(problem, problem.text, data=job.failure.facts, **fields)
    ctx.warn("No test reproduced the problem, so nothing checks the patch. Give --check to verify.")
    return ctx, problem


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


def _announce(ctx: Context, failure: FailureContext) -> None:
    if not (baseline := failure.baseline):
        return
    for warning in baseline.warnings:
        ctx.warn(warning)
    if baseline.failing_tests:
        state = f"To fix: {count(len(baseline.failing_tests), 'failing test')}."
    else:
        state = "It passes." if baseline.run.exit_status == 0 else "To fix: the check."
    names = ", ".join(code.name or code.path for code in failure.localization.suspects[:3])
    ctx.progress(f"{state} First suspects: {names}" if names else state)
    ctx.reserve_time(4 * baseline.run.seconds + 1)
