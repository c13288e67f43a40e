"""Running today's failing tests on the code of an old commit."""

import asyncio
import re
from functools import cached_property

from mullover.context.job import Job
from mullover.core.check import Baseline
from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.paths import is_secret
from mullover.repair.bisection import Outcome
from mullover.verification.launch import Launcher, SuiteRun
from mullover.verification.protection import Protection
from mullover.workspace.commits import Commits

UNCOMMITTED = "uncommitted"
"""Stands for the work tree, as a child of HEAD."""

_CANNOT_RUN = (125, 126, 127)  # as for `git bisect run`, and the shell's own two
_ERRORS = {
    "a build error": r"^\S+: (fatal )?error\b|^error(\[E\d+\]|: could not compile)|error TS\d+"
    r"|undefined reference|No rule to make|\[build failed\]|COMPILATION ERROR",
    "a missing module": r"Cannot find (module|package)|can't open file",
    "a missing fixture": r"fixture '\w+' not found",
}
_EXCEPTION = re.compile(r"\b(?!Assertion)[A-Z]\w*(?:Error|Exception)(?=:| \[|$)", re.MULTILINE)


class CommitResult(Frozen):
    outcome: Outcome
    reason: str = ""
    """Why it was skipped."""


class OldCommits:
    """Nothing here touches the repository until it is used, so a replay never does."""

    def __init__(self, job: Job) -> None:
        failure = job.failure
        assert failure.check and failure.baseline and failure.tree  # noqa: PT018
        self._code, self._check = job.code, failure.check
        self._baseline, self._today = failure.baseline, failure.tree
        rules = self._check.model_copy(update={"protect": (), "allow_test_edits": False})
        self._protection = Protection(job.code.store, job.code.snapshot, rules, self._today)

    @cached_property
    def commits(self) -> Commits:
        snapshot = self._code.snapshot
        if commits := Commits.open(self._code.store, snapshot.root, snapshot.head):
            return commits
        raise ConfigError(
            f"--since needs the history of {snapshot.root}, and the commit that this run began on "
            "is no longer there. Restore it, or start a new run."
        )

    def tree(self, commit: str) -> str:
        """Return the commit's code, with today's tests and their configuration."""
        if commit == UNCOMMITTED:
            return self._today
        return self.commits.check_out(commit, self._today, self._stays)

    async def test(self, commit: str) -> CommitResult:
        check, baseline = self._check, self._baseline
        tree = await asyncio.to_thread(self.tree, commit)
        launcher = Launcher.of(await self._code.runner(), check)
        checker = await self._code.checker(check, self._today)
        if seconds := await checker.timeout_alone(baseline):
            return _judged(baseline, await launcher.run(tree, seconds, only=baseline.failing_tests))
        return _judged(baseline, await launcher.run(tree, baseline.timeout, plugin=baseline.plugin))

    def _stays(self, path: str) -> bool:
        rules, suite = self._protection, self._baseline.suite_files
        return rules.use(suite).is_test(path) or rules.covers(path, suite) or is_secret(path)


def _judged(today: Baseline, then: SuiteRun) -> CommitResult:
    """A commit is bad only if it fails as today's code does. Any other failure says nothing."""
    if not then.set_up:
        return _skip("--setup fails")
    if then.limit and today.run.exit_status is not None:
        return _skip(f"it was ended at the {then.limit} limit")
    if not today.failing_tests:
        if then.succeeded:
            return CommitResult(outcome="good")
        if then.run.exit_status in _CANNOT_RUN:
            return _skip(f"the check exits with {then.run.exit_status}")
        return _compared([(today.run.log, then.run.log)])

    if not then.results:
        return _skip("no test ran")
    results = then.results.aligned(today.failing_tests)
    # One pass is enough: the others may have been failing for longer.
    if any(results.status(test) == "passed" for test in today.failing_tests):
        return CommitResult(outcome="good")
    failed = set(results.having("failed")).intersection(today.failing_tests)
    return _compared([(today.failures[test], results.tests[test].text) for test in sorted(failed)])


def _compared(failures: list[tuple[str, str]]) -> CommitResult:
    """Judge by pairs of failures: today's, and the commit's."""
    others = [_errors(then) - _errors(today) for today, then in failures]
    if not others:
        return _skip("the failing tests did not run")
    return _skip(f"it fails with {min(others[0])}") if all(others) else CommitResult(outcome="bad")


def _errors(output: str) -> set[str]:
    kinds = {kind for kind, pattern in _ERRORS.items() if re.search(pattern, output, re.MULTILINE)}
    return kinds.union(_EXCEPTION.findall(output))


def _skip(reason: str) -> CommitResult:
    return CommitResult(outcome="skip", reason=reason)
