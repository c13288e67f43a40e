"""The result of each test in one run."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from mullover.verification.file_roles import is_code, is_test

Status = Literal["failed", "skipped", "passed"]
_WORST_FIRST: tuple[Status, ...] = ("failed", "skipped", "passed")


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

    def add(self, test: str, result: CaseResult) -> None:
        """Record a result. Of several for one test, keep the worst, and of those the first."""
        self.tests[test] = min(self.tests.get(test, result), result, key=_rank)

    def having(self, status: Status) -> list[str]:
        return sorted(test for test, result in self.tests.items() if result.status == status)

    def status(self, test: str) -> Status | None:
        """Return the status, or None if unseen. A file's status is derived from its tests'."""
        if test in self.tests:
            return self.tests[test].status
        if inside := {self.tests[name].status for name in self.tests if is_within(name, test)}:
            return next(s for s in ("failed", "passed", "skipped") if s in inside)
        has_no_tests = test in self.loaded and is_code(test) and not is_test(test)
        return "passed" if has_no_tests else None

    def aligned(self, known: Iterable[str]) -> "SuiteResults":
        """Return a copy with renamed cases under their `known` ids, which are given worst first.

        An id may hold a random value, or one that the patch fixes. A case that is gone, with no
        new one in its place, stays missing.
        """
        known = list(known)
        missing = defaultdict(list)
        for test in known:
            if test not in self.tests and function_of(test) != test:
                missing[function_of(test)].append(test)
        tests = dict(self.tests)
        for test in sorted(tests.keys() - known, key=lambda name: (_rank(tests[name]), name)):
            if gone := missing[function_of(test)]:
                tests[gone.pop(0)] = tests.pop(test)
        return replace(self, tests=tests)


def function_of(test: str) -> str:
    file, colons, rest = test.partition("::")
    return file + colons + rest.partition("[")[0]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def is_within(test: str, group: str) -> bool:
    return test.startswith((f"{group}::", f"{group}/", f"{group}."))


def _rank(result: CaseResult) -> int:
    return _WORST_FIRST.index(result.status)
