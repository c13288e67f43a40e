"""What the check and the audit showed of a result, in sentences for a reader."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mullover.core.check import CheckRun, Verdict
from mullover.core.result import Result
from mullover.core.text import count, some_of
from mullover.core.thought import verdict_of
from mullover.report.thought_tree import ThoughtTree

Tone = Literal["verified", "doubted", "failed", "unchecked"]

_STOPS = {
    "running": "This run is still running.",
    "killed": "This run was killed.",
    "cancelled": "This run was interrupted.",
    "budget": "The budget ran out.",
    "deadline": "The time ran out.",
}
_UNFIXED = re.compile(r"\d of [\d,]+ failing test")
_NEAREST = re.compile(r"the nearest ([\d,]+ of [\d,]+ test files?)")
_MOST_NAMED = 20
"""A verdict names no more tests than this, so a list of this length may be cut short."""


@dataclass(frozen=True)
class Findings:
    result: Result
    status: str | None = None
    """A stored run's status. Unlike a `stop_reason`, it can be `running` or `killed`."""

    @cached_property
    def tree(self) -> ThoughtTree:
        return ThoughtTree.of(self.result, running=self.status == "running")

    @property
    def is_review(self) -> bool:
        """Whether the patch is the user's own, given to `verify`."""
        return self.result.task == "verify"

    @property
    def is_about_code(self) -> bool:
        result = self.result
        return bool(result.patch or (result.verification != "unchecked" and result.checks))

    @property
    def passes(self) -> bool:
        """Whether the patch passed the tests that it was given, be they only a model's own."""
        result = self.result
        if result.verification == "unchecked":
            return "verdict" in result.details and not result.details.get("unsolved")
        return result.verification == "verified"

    @property
    def is_rejected(self) -> bool:
        return self.result.verification == "failed" or bool(self.result.details.get("unsolved"))

    @property
    def takes_hint(self) -> bool:
        return self.result.technique == "repair"

    @property
    def tone(self) -> Tone:
        if self.is_rejected:
            return "failed"
        return "doubted" if self.result.doubts else self.result.verification

    @property
    def verdict(self) -> str:
        """Say whether the answer can be trusted, and why the run stopped if it did not finish."""
        error = self.result.error
        stops = _STOPS | {"error": f"This run failed. {error.message if error else ''}"}
        return (
            f"{self._judgement()} {stops.get(self.status or self.result.stop_reason, '')}".strip()
        )

    @property
    def fixed(self) -> list[str]:
        """The tests that fail without the patch and pass with it."""
        return self._targets if self.passes or self._own_test_passes else list(self._tests.fixed)

    @property
    def unfixed(self) -> list[str]:
        if self.passes or len(self._tests.fixed) >= _MOST_NAMED:
            return []
        if self._verdict and not (self._names_tests and _UNFIXED.search(self._verdict.reason)):
            return []
        fixed = set(self.fixed)
        return [test for test in self._targets if test not in fixed]

    @property
    def broken(self) -> list[str]:
        """The tests that no longer pass. In a check that broke off, none is to blame."""
        return list(self._tests.broken) * ("broken" in reason_of(self._tests))

    @property
    def runs(self) -> list[tuple[str, CheckRun, str]]:
        """Each run of a check: when it ran, the run, and what its figures would not tell."""
        after = "With the patch" if self.result.patch else "With the last patch that was tried"
        after += ", the failing tests only" * self._ran_failing_tests_only
        suite = ["The existing tests, with the patch"] * self._has_suite
        labels = ["Without the patch", after, *suite]
        runs = []
        for number, run in enumerate(self.result.checks):
            label = labels[number] if number < len(labels) else "The confirming command"
            is_old = number and self.passes and run.failed
            runs.append((label, run, "What fails here failed before the patch." if is_old else ""))
        return runs

    @property
    def tried(self) -> list[str]:
        return list(self.result.details.get("audit", {}).get("tried", ()))

    @property
    def untested(self) -> list[str]:
        result, gaps = self.result, []
        if not result.patch:
            return []
        if len(result.checks) < 2 and not self.passes:
            return ["No test ran on this patch."]
        if self._ran_failing_tests_only:
            gaps.append("The other tests did not run, so the patch may also break some.")
        if nearest := _NEAREST.search(result.details.get("verdict", "")):
            suite = shlex.quote(result.details.get("suite", "pytest"))
            flags = f"--check {suite}{' --reproduce' * (result.task != 'refactor')}"
            gaps.append(
                f"The suite is slow, so only {nearest[1]} ran: those nearest to the change. "
                f"To run all, add {flags}."
            )
        if old := result.details.get("already_failing"):
            gaps.append(f"Left aside, as failing before the patch: {some_of(old)}.")
        if skipped := sum(run.skipped or 0 for run in result.checks[1:]):
            gaps.append(f"The check skipped {count(skipped, 'test')}.")
        if audit := result.details.get("audit"):
            gaps += audit.get("untested", ())
        elif self.passes:
            gaps.append("The patch was not audited, so nothing beyond these tests was tried.")
        return gaps

    def _judgement(self) -> str:
        result = self.result
        if not result.answer and self.status == "running":
            return "There is no answer yet."
        if not self.is_about_code:
            if not result.answer:
                return "There is no answer."
            if result.verification != "unchecked":
                opening = "Not verified" if self.is_rejected else "Verified"
                return f"{opening}: {result.details.get('verdict', 'the answer was not checked')}."
            return (
                "Not solved." if self.is_rejected else "Unchecked: no code has tested this answer."
            )
        reason = reason_of(self._verdict) if self._verdict else result.details.get("verdict")
        but = "but" if result.verification == "verified" else "and"
        doubts = f", {but} with {count(len(result.doubts), 'doubt')}" if result.doubts else ""
        if result.verification == "unchecked":
            line = f"Unchecked{doubts}: no --check was given."
            line += f" {reason[0].upper()}{reason[1:]}." if reason else ""
        elif result.verification == "verified":
            line = f"Verified{doubts}: {reason or 'the check passes'}."
        else:
            line = f"Not verified{doubts}: {reason or 'no patch came as far as the check'}."
        if sizes := result.details.get("refactoring"):
            before, after = sizes["before"], sizes["after"]
            changes = ", ".join(f"{name} {was} to {after[name]}" for name, was in before.items())
            line += f" In the files changed: {changes}."
        return line

    @cached_property
    def _verdict(self) -> Verdict | None:
        path = ThoughtTree.of(self.result).path
        return next(filter(None, (verdict_of(self.tree.thoughts[key]) for key in path)), None)

    @property
    def _tests(self) -> Verdict:
        """The verdict, or a blank one, for its lists of tests."""
        return self._verdict or Verdict(verified=False, progress=0, reason="")

    @property
    def _names_tests(self) -> bool:
        """Whether the verdict says which tests it saw fixed and broken. Older ones do not."""
        return "broken" in self._tests.model_fields_set

    @property
    def _targets(self) -> list[str]:
        return list(self.result.details.get("targets", ()))

    @property
    def _has_suite(self) -> bool:
        return {"suite", "reproduction"} <= self.result.details.keys()

    @property
    def _own_test_passes(self) -> bool:
        return self._has_suite and len(self.result.checks) > 2  # the suite runs only after it

    @property
    def _ran_failing_tests_only(self) -> bool:
        """Whether passing tests are absent yet not broken, which no whole run would allow."""
        checks, tests = self.result.checks, self._tests
        if self.passes or tests.broken or len(checks) != 2 or checks[1].exit_status is None:
            return False
        if not (self._verdict and self._names_tests and self._targets):
            return False
        before, after = (run.passed or 0 for run in checks)
        return after - len(tests.fixed) < before and _total(checks[1]) < _total(checks[0])


def reason_of(verdict: Verdict) -> str:
    """Return the reason. If it tells only of tests that are not fixed, add those that broke."""
    if not verdict.broken or "broken" in verdict.reason or not _UNFIXED.search(verdict.reason):
        return verdict.reason
    at_least = "at least " * (len(verdict.broken) >= _MOST_NAMED)
    return f"{verdict.reason}, and {at_least}{count(len(verdict.broken), 'other test')} broken"


def _total(run: CheckRun) -> int:
    return sum(filter(None, [run.passed, run.failed, run.skipped]))
