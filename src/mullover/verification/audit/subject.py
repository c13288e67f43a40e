"""What is audited: a patch, and the checks that it has passed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mullover.core.check import Baseline, CheckSpec
from mullover.verification.audit.change import SourceChange
from mullover.verification.audit.syntax import Source
from mullover.verification.checker import Checker
from mullover.verification.results import file_of, function_of
from mullover.workspace import source
from mullover.workspace.runner import Runner
from mullover.workspace.store import LINK_MODE

_MAX_TESTS = 30


class PassedCheck(NamedTuple):
    checker: Checker
    spec: CheckSpec
    baseline: Baseline


@dataclass(frozen=True)
class Subject:
    runner: Runner
    checks: Sequence[PassedCheck]
    """The one that shows the fix comes first."""
    base: str
    """The code before the patch, with the tests as they are after it."""
    tree: str
    symptom: str = ""
    is_refactoring: bool = False

    @property
    def baseline(self) -> Baseline:
        return self.checks[0].baseline

    def is_test(self, path: str) -> bool:
        return self.checks[0].checker.is_test(path, self.baseline)

    @cached_property
    def changes(self) -> list[SourceChange]:
        """The changed text files, other than tests."""
        store, trees = self.runner.store, (self.base, self.tree)
        paths = [path for path in store.changed(*trees) if not self.is_test(path)]
        old, new = (store.read_many(tree, paths) for tree in trees)
        return [
            SourceChange(path, *(Source(path, source.decode(raw)) for raw in both))
            for path in paths
            if not any(map(source.is_binary, both := (old.get(path, b""), new.get(path, b""))))
            and all(store.mode(tree, path) != LINK_MODE for tree in trees)
        ]

    @cached_property
    def failure(self) -> str:
        """How the tests failed without the patch."""
        baseline = self.baseline
        whole_log = "" if baseline.run.exit_status == 0 or baseline.guard else baseline.run.log
        return "\n".join(baseline.failures.values()) or whole_log

    @cached_property
    def failing_tests(self) -> list[Source]:
        """The code of the tests that the patch fixes, or else of their files."""
        if not self.failure:
            return []
        store, tests = self.runner.store, self.baseline.failing_tests[:_MAX_TESTS]
        named = f"{self.checks[0].spec.command} {self.failure}"
        paths = self.baseline.test_files or [
            path
            for path in store.files(self.base)
            if path.rpartition("/")[2] in named and self.is_test(path)
        ]
        found = []
        for path, raw in store.read_many(self.base, paths[:_MAX_TESTS]).items():
            file = Source(path, source.decode(raw))
            titles = {title_of(function_of(test)) for test in tests if file_of(test) == path}
            own = [code for name, code in file.functions.items() if title_of(name) in titles]
            found += [file.part(code) for code in own] or [file]
        return found


def title_of(test: str) -> str:
    """Return the last part of a test's id, with its case."""
    name, bracket, case = test.partition("[")
    return re.split(r"[.:]", name)[-1] + bracket + case
