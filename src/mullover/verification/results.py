"""The result of each test in one run."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from mullover.verification.file_roles import is_code, is_test

Status = Literal["failed", "skipped", "passed"]
_WORST_FIRST: tuple[Status, ...] = ("failed", "skipped", "passed")
_JAVASCRIPT = re.compile(r"\.[cm]?[jt]sx?$")


class CaseResult(NamedTuple):
    status: Status
    text: str = ""
    seconds: float = 0.0


@dataclass
class SuiteResults:
    """Results by test id, `file::name[case]`. The id of a file that fails to load is its path."""

    tests: dict[str, CaseResult] = field(default_factory=dict)
    interrupted: list[str] = field(default_factory=list)
    """The tests that began and never ended. They count as failed."""
    complete: bool = True
    """Whether the runner reached its end, and every test that it had found."""
    loaded: set[str] = field(default_factory=set)
    suite_files: set[str] = field(default_factory=set)
    groups: dict[str, list[str]] = field(default_factory=dict)
    """What can fail as a whole, such as a Go package, with its tests. One with none has passed."""
    subtests: dict[str, bool] = field(default_factory=dict)
    """Whether each subtest passed, by its test's id and its label. They do not count as tests."""
    runners: set[str] = field(default_factory=set)
    """The runners that reported. Empty for a JUnit report."""
    renamed: list[str] = field(default_factory=list)
    """The ids that `aligned` found absent, and gave to other tests."""

    @property
    def can_select(self) -> bool:
        """Whether the runners can be told to run only some tests."""
        return bool(self.loaded) and self.runners <= {"pytest", "unittest"}

    def add(self, test: str, result: CaseResult) -> None:
        """Record a result. Of several for one test, keep the worst, and of those the first."""
        self.tests[test] = min(self.tests.get(test, result), result, key=_rank)

    def merge(self, other: "SuiteResults") -> None:
        """Add the results of another runner in the same command."""
        for test, result in other.tests.items():
            self.add(test, result)
        self.interrupted += other.interrupted
        self.complete &= other.complete
        self.loaded |= other.loaded
        self.suite_files |= other.suite_files
        self.groups |= other.groups
        self.subtests |= other.subtests
        self.runners |= other.runners

    def having(self, status: Status) -> list[str]:
        return sorted(test for test, result in self.tests.items() if result.status == status)

    def status(self, test: str) -> Status | None:
        """Return the status, or None if unseen. A file's status is derived from its tests'."""
        if test in self.tests:
            return self.tests[test].status
        members = self.groups.get(test) or [name for name in self.tests if is_within(name, test)]
        if inside := {self.tests[name].status for name in members if name in self.tests}:
            return next(s for s in ("failed", "passed", "skipped") if s in inside)
        has_no_tests = test in self.loaded and is_code(test) and not is_test(test)
        return "passed" if has_no_tests or test in self.groups else None

    def aligned(self, known: Iterable[str]) -> "SuiteResults":
        """Return a copy with renamed cases under their `known` ids, which are given worst first.

        An id may hold a random value. But a patch may also have swapped one case for another, so
        a verdict must account for `renamed`. A case with no new one in its place stays absent.
        """
        known = list(known)
        new = self.tests.keys() - known
        families = set(map(family_of, new)) - {None}
        missing = defaultdict(list)
        for test in known:
            if family_of(test) in families and self.status(test) is None:
                missing[family_of(test)].append(test)
        tests, renamed = dict(self.tests), []
        for test in sorted(new, key=lambda name: (_rank(tests[name]), name)):
            if gone := missing[family_of(test)]:
                renamed.append(gone.pop(0))
                tests[renamed[-1]] = tests.pop(test)
        return replace(self, tests=tests, renamed=renamed)


def family_of(test: str) -> str | None:
    """Return what is fixed in an id that is partly made at run time, or None for any other id."""
    file, colons, title = test.partition("::")
    if colons and _JAVASCRIPT.search(file):
        return file
    if file.endswith(".go") and "/" in title:
        return f"{file}::{title.partition('/')[0]}"
    return function_of(test) if "[" in title else None


def function_of(test: str) -> str:
    file, colons, rest = test.partition("::")
    return file + colons + rest.partition("[")[0]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def is_within(test: str, group: str) -> bool:
    return test.startswith(group) and test.startswith(("::", "/", ".", " > "), len(group))


def _rank(result: CaseResult) -> int:
    return _WORST_FIRST.index(result.status)
