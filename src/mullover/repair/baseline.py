"""What is learnt of the untouched code before any model is asked."""

from dataclasses import replace
from functools import partial

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import FailureContext
from mullover.core.check import CheckSpec, Verdict
from mullover.core.text import count, headline
from mullover.localization import localize
from mullover.localization.codebase import LARGEST_FILE
from mullover.localization.trace import Trace, read_trace, tracer_plugin
from mullover.repair.checking import rules_of, warn_of
from mullover.verification.file_roles import is_code
from mullover.verification.verifier import Candidate, Verifier


async def collect_context(ctx: Context, tree: str, symptom: str, check: CheckSpec | None) -> Job:
    """Return the job with the baseline, the suspects and the verifier. No model is asked."""
    code, refactoring = ctx.job.code, ctx.job.definition.is_refactoring

    async def perform() -> FailureContext:
        runner = await code.runner()
        _warn_of_large_files(ctx, tree)
        rank = partial(localize, runner, tree, symptom, spec=check, refactoring=refactoring)
        if not check:
            ranked = await rank(baseline=None, protected=rules_of(ctx.job, tree).is_listed)
            return FailureContext(tree=tree, localization=ranked)

        ctx.progress(f"Running {headline(check.command)} (sandbox: {runner.sandbox.tier})")
        checker = await code.checker(check, tree)
        if refactoring:
            baseline, trace = await checker.baseline(symptom, expect_failure=False), Trace()
        else:
            baseline, outputs = await checker.traced_baseline(symptom, tracer_plugin)
            trace = read_trace(outputs, baseline)
        protected = partial(checker.protected, baseline=baseline)
        ranked = await rank(baseline=baseline, protected=protected, trace=trace)
        # A check that never runs the suspects could verify no patch to them.
        paths = {suspect.path for suspect in ranked.suspects}
        if paths.isdisjoint(trace.paths) and (
            warning := await checker.require_live(baseline, sorted(paths))
        ):
            ctx.warn(warning)
        return FailureContext(tree=tree, check=check, baseline=baseline, localization=ranked)

    arguments = [tree, check and check.command]
    failure = await ctx.call("collect_context", arguments, perform, FailureContext)
    _announce(ctx, failure)
    failure = failure.with_files(ctx.job.failure.localization.files)
    verifier = code.verifier(failure)
    verifier = verifier and _with_warnings(ctx, verifier)
    return replace(ctx.job, failure=failure, verifier=verifier, wants_patch=bool(verifier))


def _with_warnings(ctx: Context, verifier: Verifier) -> Verifier:
    async def verify(candidate: Candidate, /) -> Verdict | None:
        return warn_of(ctx, await verifier(candidate))

    return verify


def _warn_of_large_files(ctx: Context, tree: str) -> None:
    files = ctx.job.code.store.files(tree)
    if large := [path for path in files if files[path].size > LARGEST_FILE and is_code(path)]:
        names = headline(", ".join(large))
        ctx.warn(f"A file over {LARGEST_FILE // 10**6} MB is never a suspect: {names}.")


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
