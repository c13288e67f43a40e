"""Checking anyone's diff, which may change tests as well as code."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mullover.core.check import Audit, Baseline, CheckSpec, Doubt, Verdict
from mullover.core.frozen import Frozen
from mullover.core.text import shorten, some_of
from mullover.verification.baseline import DEFAULT_TIMEOUT
from mullover.verification.checker import Checker
from mullover.verification.failing_tests import named_by_symptom
from mullover.verification.file_roles import is_configuration, is_named
from mullover.verification.launch import Launcher, SuiteRun
from mullover.verification.protection import ALLOW_TEST_EDITS, Protection
from mullover.verification.results import file_of, is_within
from mullover.workspace.runner import Runner

_EVIDENCE = 1500  # characters
_TEST_FILES = ("test_*.py", "*_test.*", "*.test.*", "*.spec.*")


class CheckedDiff(Frozen):
    without_fix: str
    """The tree with the diff's tests, and without its other changes."""
    check: CheckSpec
    baseline: Baseline
    """Of that tree. Its failing tests are those that the diff must fix."""
    verdict: Verdict
    audit: Audit
    """What the changes to tests showed."""


@dataclass(frozen=True)
class DiffChecker:
    runner: Runner
    spec: CheckSpec
    base: str
    tree: str

    async def check(self, symptom: str) -> CheckedDiff:
        store, timeout = self.runner.store, self.spec.timeout or DEFAULT_TIMEOUT
        launcher = Launcher.of(self.runner, self.spec)
        # It is the first of the `--repeat` runs, the last of which starts from nothing.
        patched = await launcher.run(self.tree, timeout, fresh=self.spec.repeat == 1)
        tests = self._changed_tests(patched)
        # New settings can hide an old test too. New tests stay, as the command may name them.
        edited = [p for p in tests if p in store.files(self.base) or is_configuration(p)]
        without_fix = self._taking(self.base, tests, self.tree)

        async def in_old_form() -> SuiteRun:
            old_form = self._taking(self.tree, edited, self.base)
            return await launcher.run(old_form, timeout) if edited else patched

        # Its author may change tests. What that hides is a doubt, and no reason for a refusal.
        spec = self.spec.model_copy(update={"allow_test_edits": True})
        # The baseline has the diff's tests, so a case that goes missing was swapped in the source.
        checker = Checker(
            self.runner, spec, without_fix, refuse_swaps=not self.spec.allow_test_edits
        )
        old_form = asyncio.create_task(in_old_form())
        try:
            baseline = await checker.any_baseline(
                symptom, patched if without_fix == self.tree else None
            )
            old = await old_form
        finally:
            old_form.cancel()
        added = {*tests} - {*edited}
        excused = {test for test in old.failing if file_of(test) not in added}
        baseline = self._narrowed(baseline, symptom, excused.intersection(patched.failing))
        verdict = await checker.assess_after(baseline, self.tree, patched)
        doubts = [*_weakened(patched, old, added), *self._tampering(baseline, without_fix)]
        audit = Audit(
            doubts=() if self.spec.allow_test_edits else tuple(doubts),
            tried=(f"Ran the check with {some_of(edited)} as before the diff.",) if edited else (),
            untested=tuple(_untested(baseline, added, patched, old)),
        )
        verdict = verdict.model_copy(update={"reason": _reason(baseline, verdict)})
        return CheckedDiff(
            without_fix=without_fix, check=spec, baseline=baseline, verdict=verdict, audit=audit
        )

    def _changed_tests(self, patched: SuiteRun) -> list[str]:
        """Return the changed files that are tests, their support or the check's settings."""
        rules = self.spec.model_copy(update={"allow_test_edits": False})
        files = sorted(patched.results.suite_files) if patched.results else []
        sides = [self._protection(rules, tree) for tree in (self.base, self.tree)]
        return [
            path
            for path in self.runner.store.changed(self.base, self.tree)
            if any(side.covers(path, files) and not side.is_listed(path) for side in sides)
        ]

    def _protection(self, spec: CheckSpec, tree: str) -> Protection:
        return Protection(self.runner.store, self.runner.snapshot, spec, tree)

    def _taking(self, tree: str, paths: Sequence[str], source: str) -> str:
        store = self.runner.store
        return store.with_objects(tree, {path: store.node(source, path) for path in paths})

    def _narrowed(self, baseline: Baseline, symptom: str, excused: set[str]) -> Baseline:
        """Let old failures go on, unless they are named or the diff fixes nothing else."""
        are_named = self.spec.targets or named_by_symptom(symptom, baseline.failing_tests)
        wanted = tuple(test for test in baseline.failing_tests if test not in excused)
        if are_named or not wanted:
            return baseline
        others = {*baseline.already_failing, *baseline.failing_tests} - {*wanted}
        return baseline.model_copy(
            update={
                "failing_tests": wanted,
                "already_failing": tuple(sorted(others)),
                "failures": {test: baseline.failures[test] for test in wanted},
            }
        )

    def _tampering(self, baseline: Baseline, without_fix: str) -> Iterator[Doubt]:
        store = self.runner.store
        if edit := self._protection(self.spec, without_fix).tampering(baseline, self.tree):
            lines = store.diff(without_fix, self.tree).split("\n")
            changed = "\n".join(line for line in lines if line.startswith(("+", "-")))
            text = f"The diff {edit.removesuffix(ALLOW_TEST_EDITS).strip()}."
            yield Doubt(kind="test-support", text=text, evidence=shorten(changed, _EVIDENCE))


def _weakened(patched: SuiteRun, old: SuiteRun, added: set[str]) -> Iterator[Doubt]:
    if old.results and old.results.tests:
        tests = [t for t in old.failing if t not in patched.failing and file_of(t) not in added]
        failing, report = some_of(tests), old.results.tests[tests[0]].text if tests else ""
    else:
        failing, report = "the check" if patched.succeeded and not old.succeeded else "", old.tail
    if failing and not (added and old.results and not old.results.tests):
        text = (
            f"The diff changes the tests or their settings, and as they were, {failing} fails. "
            "If that is meant, pass --allow-test-edits."
        )
        yield Doubt(kind="weakened-test", text=text, evidence=shorten(report, _EVIDENCE))


def _reason(baseline: Baseline, verdict: Verdict) -> str:
    if not verdict.verified:
        return verdict.reason
    if tests := baseline.failing_tests:
        verbs = ("fails", "passes") if len(tests) == 1 else ("fail", "pass")
        return f"{some_of(tests)} {verbs[0]} without the fix and {verbs[1]} with it"
    if baseline.run.exit_status != 0:
        return "the check fails without the fix and passes with it"
    return "the check passes, with the diff and without it"


def _untested(
    baseline: Baseline, added: set[str], patched: SuiteRun, old: SuiteRun
) -> Iterator[str]:
    if baseline.run.exit_status == 0:
        yield "No test fails without the diff, so none shows that it fixes anything."
    if not (patched.results and old.results):
        return
    new = (t for t in baseline.passing if file_of(t) in added or t not in old.results.tests)
    if idle := list(new):
        yield f"Of the tests that the diff adds, {some_of(idle)} would pass without the fix too."
    now, before = patched.results, old.results
    if gone := [test for test in before.having("passed") if now.status(test) in (None, "skipped")]:
        yield f"With the diff, the check no longer runs {some_of(gone)}."
    skipped = now.having("skipped")
    if idle := [test for test in skipped if before.status(test) is None or file_of(test) in added]:
        yield f"The check skips {some_of(idle)}, which the diff adds."
    for path in sorted(added) if now.suite_files else ():
        is_run = any(is_within(test, path) for test in now.tests)
        if is_named(path, _TEST_FILES) and not is_run:
            yield f"The check runs no test of the new file {path}."
