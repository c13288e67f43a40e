"""The bugs, as `real-bugs.jsonl` describes them."""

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

    @property
    def test_folder(self) -> str:
        return re.findall(r"^(?:\w+/)*?tests?(?=/)", self.failing_tests[0])[0]

    @property
    def suite(self) -> str:
        """The command for all the package's tests."""
        return f"{self.check.partition(f' {self.test_folder}')[0]} {self.test_folder}"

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
    plain = ("id", "package", "version", "old_version", "check", "symptom", "split")
    return {
        record["id"]: Bug(
            **{key: record[key] for key in plain},
            faulty=tuple(Function(part["file"], part["function"]) for part in record["revert"]),
            failing_tests=tuple(record["targets"]),
        )
        for record in records("real-bugs.jsonl")
    }
