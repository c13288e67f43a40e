"""The bugs, as `real-bugs.jsonl` and `hard-bugs.jsonl` describe them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

Setting = Literal["test", "symptom"]
"""What mullover gets: the symptom and a failing test, or the symptom only."""


class Function(NamedTuple):
    file: str
    name: str
    """Qualified by its class. A variable's or import's ends in `=`. The whole file's is empty."""


@dataclass(frozen=True, kw_only=True)
class Bug:
    """Release `version` of a package, with the `faulty` functions as `old_version` had them."""

    id: str
    package: str
    version: str
    old_version: str
    faulty: tuple[Function, ...]
    check: str
    """A pytest command that runs the failing tests, and some others."""
    failing_tests: tuple[str, ...]
    symptom: str
    split: str
    hard: bool = False
    """From a large package, and chosen for its difficulty."""
    also_reverted: tuple[Function, ...] = ()
    """What else the fix added, changed or removed: helpers, classes, variables, or whole files."""
    unjudged_tests: tuple[str, ...] = ()
    """Left out, since they need upstream's own names or wording, or another fix of the release."""
    suite_paths: tuple[str, ...] = ()
    """Folders or patterns, if the test folder is not the suite."""
    notes: tuple[str, ...] = ()
    """Patterns for release notes other than the usual changelog."""

    @property
    def files(self) -> tuple[str, ...]:
        """Those that the upstream fix changes."""
        return tuple(dict.fromkeys(file for file, _ in (*self.faulty, *self.also_reverted)))

    @property
    def test_folder(self) -> str:
        return re.findall(r"^(?:\w+/)*?tests?(?=/)", self.failing_tests[0])[0]

    @property
    def suite(self) -> str:
        """The command for all the tests that a fix must not break."""
        runner = self.check.partition(f" {self.test_folder}")[0]
        return " ".join([runner, *(self.suite_paths or [self.test_folder])])

    def problem(self, setting: Setting) -> str:
        # The check would name the test file, and so hint at the faulty module.
        if setting == "symptom":
            return f"{self.symptom}\n\nThe tests run with `{self.suite}`."
        return self.symptom


def records(name: str) -> list[dict[str, Any]]:
    """Read one of the data files beside this one."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


def load() -> dict[str, Bug]:
    """Every bug: the ordinary ones, then the hard ones."""
    return {
        record["id"]: _bug(record, hard=hard)
        for name, hard in (("real-bugs.jsonl", False), ("hard-bugs.jsonl", True))
        for record in records(name)
    }


def _bug(record: dict[str, Any], *, hard: bool) -> Bug:
    plain = ("id", "package", "version", "old_version", "check", "symptom", "split")
    return Bug(
        **{key: record[key] for key in plain},
        hard=hard,
        faulty=tuple(Function(part["file"], part["function"]) for part in record["revert"]),
        failing_tests=tuple(record["targets"]),
        also_reverted=tuple(Function(**part) for part in record.get("also_revert", ())),
        unjudged_tests=tuple(record.get("unjudged", ())),
        suite_paths=tuple(record.get("suite", ())),
        notes=tuple(record.get("notes", ())),
    )
