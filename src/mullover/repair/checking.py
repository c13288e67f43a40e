"""What checks an attempt's patch: the user's check, or a model's test and the existing suite."""

import re
from collections.abc import Callable

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import Suite
from mullover.core.check import Verdict
from mullover.core.thought import Thought
from mullover.repair.reproducer import ReproductionTest, needs_test, spec_of_test
from mullover.repair.suite import extent, guard_of, is_slow
from mullover.verification import flakiness
from mullover.verification.protection import Protection
from mullover.verification.verifier import Candidate
from mullover.workspace.edits import EditError

_FLAG = re.compile("--allow-test-edits|--protect")
_ONLY_READS = (
    "Your test passes even if the code that you changed cannot run. "
    "Call reproduce with a test that runs that code, and does not just read it."
)


def rules_of(job: Job, tree: str) -> Protection:
    """Return the user's rules for a patch to this tree, where there is no check."""
    return Protection(job.code.store, job.code.snapshot, spec_of_test(job, ""), tree)


def require_unprotected(job: Job, tree: str, warn: Callable[[str], object]) -> None:
    """Raise `EditError` if the tree breaks `--protect`, and no check is sure to refuse it later."""
    if job.verifier or job.failure.suite or not job.failure.tree:
        return
    if change := rules_of(job, job.failure.tree).listed_change(tree):
        warn(f"A patch was refused: the patch {change}.")
        raise EditError(f"Refused: that {change}.")


def warn_of(ctx: Context, verdict: Verdict | None) -> Verdict | None:
    """Tell of flaky tests, and of a refusal that a flag decides, which is never the result."""
    if verdict and (flaky := flakiness.named_in(verdict.reason)):
        ctx.warn(flakiness.warning(flaky))
    if verdict and not verdict.verified and _FLAG.search(verdict.reason):
        ctx.warn(f"A patch was refused: {verdict.reason}.")
    return verdict


async def verify(
    ctx: Context, tree: str, test: ReproductionTest | None, *, again: bool = False
) -> Verdict | None:
    """Return the verdict on a patch, or None if there is nothing to check it with.

    With `again`, a check that ran out of time on this patch is run anew.
    """
    job, failure = ctx.job, ctx.job.failure
    if job.verifier and not (again and failure.check):
        return await ctx.verify(Candidate(tree=tree))
    if not (job.verifier or test or failure.suite):
        return None

    async def perform() -> Verdict:
        if failure.check and failure.tree and failure.baseline:
            checker = await job.code.checker(failure.check, failure.tree)
            return await checker.assess(failure.baseline, tree, again=again)
        own = None
        if test and test.baseline:
            checker = await job.code.checker(test.spec(job), test.tree)
            own = await checker.assess(test.baseline, tree, again=again)
            own = own.model_copy(update={"runs": own.runs and (test.baseline.run, *own.runs)})
        return await guarded(job, own, tree, test, again=again)

    verdict = await ctx.call("verify", [tree, test and test.command], perform, Verdict)
    return warn_of(ctx, verdict)


async def guarded(
    job: Job,
    own: Verdict | None,
    tree: str,
    test: ReproductionTest | None = None,
    *,
    again: bool = False,
) -> Verdict:
    """Add the existing suite's verdict to that of a model's `test`, or else of the job's check."""
    if own and not own.verified:
        is_refusal = not own.runs
        return (
            own
            if is_refusal
            else own.model_copy(update={"reason": f"in the model's test, {own.reason}"})
        )
    if own and job.suite_is_check and not await _runs_the_patch(job, tree, test):
        reason = "the model's test runs none of the changed code"
        return Verdict(
            verified=False, progress=0, reason=reason, feedback=_ONLY_READS, runs=own.runs
        )
    facts = ["the model's test fails without the patch and passes with it"] if own else []
    flaky = flakiness.named_in(own.reason) if own else []
    if not (suite := job.failure.suite):
        assert own
        reason = f"{facts[0]}, but no existing test ran{flakiness.clause(flaky)}"
        return own.model_copy(update={"reason": reason})
    guard, tests = await guard_of(job, suite, tree), f"`{suite.check.command}`"
    if is_slow(suite):
        tests = extent(job, suite, guard)
    if not guard:
        return await _unguarded(job, suite, own, tree, ", but ".join([*facts, f"{tests} ran"]))
    checker = await job.code.checker(guard.check, guard.tree)
    verdict = await checker.assess(guard.baseline, tree, again=again)
    runs = verdict.runs and (*(own.runs if own else [guard.baseline.run]), *verdict.runs)
    if not verdict.verified:
        return verdict.model_copy(update={"reason": f"in {tests}, {verdict.reason}", "runs": runs})
    facts.append(f"no test of {tests} is broken")
    caveat = flakiness.clause([*flaky, *flakiness.named_in(verdict.reason)])
    if own or not needs_test(job):
        return verdict.model_copy(update={"reason": ", and ".join(facts) + caveat, "runs": runs})
    # Without a failing test, a green suite says nothing of the fix.
    reason = f"{facts[0]}, but no test reproduced the problem{caveat}"
    return Verdict(verified=not job.suite_is_check, progress=0.5, reason=reason, runs=runs)


async def _unguarded(
    job: Job, suite: Suite, own: Verdict | None, tree: str, reason: str
) -> Verdict:
    """Return the verdict on a patch that no test of a slow suite is near. Its rules still hold."""
    checker = await job.code.checker(suite.check, suite.tree)
    if refused := await checker.refusal(suite.baseline, tree):
        return refused
    if own:
        reason += flakiness.clause(flakiness.named_in(own.reason))
        return own.model_copy(update={"reason": reason})
    return Verdict(verified=True, progress=0.5, reason=reason)


async def _runs_the_patch(job: Job, tree: str, test: ReproductionTest | None) -> bool:
    failure = job.failure
    spec, base = (test.spec(job), test.tree) if test else (failure.check, failure.tree)
    baseline = test.baseline if test else failure.baseline
    assert spec and base and baseline  # noqa: PT018
    checker = await job.code.checker(spec, base)
    return await checker.runs_changed_code(baseline, tree)


def report(ctx: Context, patch: Thought, test: ReproductionTest | None) -> Thought:
    """Note in the result's details which tests judged this patch."""
    if suite := ctx.job.failure.suite:
        ctx.report(patch, suite=suite.check.command)
    if test and test.baseline:
        reproduction = {"path": test.path, "command": test.command, "failure": test.output}
        ctx.report(patch, reproduction=reproduction, targets=test.baseline.failing_tests)
    return patch
