"""What is learnt of the untouched code before any model is asked."""

from dataclasses import replace
from functools import partial

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import FailureContext
from mullover.core.check import CheckSpec
from mullover.core.text import count, headline
from mullover.localization import localize
from mullover.localization.trace import Trace, read_trace, tracer_plugin
from mullover.verification import is_test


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
        if refactoring:
            baseline, trace = await checker.baseline(symptom, expect_failure=False), Trace()
        else:
            baseline, outputs = await checker.traced_baseline(symptom, tracer_plugin)
            trace = read_trace(outputs, baseline)
        protected = partial(checker.protected, baseline=baseline)
        ranked = await rank(baseline=baseline, protected=protected, trace=trace)
        # A check that never runs the suspects could verify no patch to them.
        paths = {suspect.path for suspect in ranked.suspects}
        if paths.isdisjoint(trace.paths):
            await checker.require_live(baseline, sorted(paths))
        return FailureContext(tree=tree, check=check, baseline=baseline, localization=ranked)

    arguments = [tree, check and check.command]
    failure = await ctx.call("collect_context", arguments, perform, FailureContext)
    _announce(ctx, failure)
    failure = failure.with_files(ctx.job.failure.localization.files)
    verifier = code.verifier(failure)
    return replace(ctx.job, failure=failure, verifier=verifier, wants_patch=bool(verifier))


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
