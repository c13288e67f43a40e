"""An evaluation's SQLite store. Trials are keyed by problem and arm, so none is paid twice."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mullover.core.budget import Charge, ModelUsage
from mullover.core.errors import ConfigError, StoreError, suggest
from mullover.evaluation.arms import Arm, ArmLabel
from mullover.evaluation.grading import matches
from mullover.evaluation.outcome import TrialResult
from mullover.evaluation.problems import Problem
from mullover.runtime.database import Database
from mullover.runtime.runs import RunFolder, evaluations, new_id

_MIGRATIONS = (
    """
    CREATE TABLE problems (
        place INTEGER PRIMARY KEY, key TEXT NOT NULL, copy INTEGER NOT NULL, body TEXT NOT NULL,
        UNIQUE (key, copy)
    );
    CREATE TABLE arms (place INTEGER PRIMARY KEY, key TEXT NOT NULL, body TEXT NOT NULL);
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY, problem TEXT NOT NULL, copy INTEGER NOT NULL, arm TEXT NOT NULL,
        run TEXT, outcome TEXT, graded_by TEXT, correct INTEGER,
        calls INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, UNIQUE (problem, copy, arm)
    );
    """,
    """
    ALTER TABLE trials ADD cached_tokens INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE trials ADD reasoning_tokens INTEGER NOT NULL DEFAULT 0;
    """,
)
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
# `problems` and `arms` hold the latest selection. Other trials stay, in case they are chosen again.
_CHOSEN = """problems CROSS JOIN arms CROSS JOIN trials
    ON trials.problem = problems.key AND trials.copy = problems.copy AND trials.arm = arms.key"""
_UNFINISHED = "(outcome IS NULL OR json_extract(outcome, '$.error') IS NOT NULL)"
_PAGE = 200  # problems
_ON_PAGE = f"problems.place >= ?1 AND problems.place < ?1 + {_PAGE}"


class Trial(NamedTuple):
    id: int
    place: int
    arm: int
    problem: Problem
    run: str | None
    outcome: TrialResult | None
    """The result, or None while the trial is unfinished."""
    right: bool
    paid: bool


class Store(Database):
    def __init__(self, name: str, *, write: bool) -> None:
        self.name, self.folder = name, _folder(name)
        if not write and not (self.folder / "trials.db").exists():
            known = [file.parent.name for file in evaluations().glob("*/trials.db")]
            cure = suggest(name, known) if known else "Give a file of problems."
            raise StoreError(f"There is no evaluation {name!r}. {cure}")
        super().__init__(self.folder / "trials.db", f"Evaluation {name}", _MIGRATIONS, write=write)

    def choose(self, problems: Iterable[Problem], arms: Sequence[Arm]) -> None:
        self._sql("DELETE FROM problems")
        self._sql("DELETE FROM arms")
        for place, problem in enumerate(problems):
            self._sql(
                "INSERT INTO problems SELECT ?1, ?2, count(*), ?3 FROM problems WHERE key = ?2",
                *(place, problem.key, problem.model_dump_json(exclude_defaults=True)),
            )
        for place, arm in enumerate(arms):
            label = arm.label.model_dump_json()
            self._sql("INSERT INTO arms VALUES (?, ?, ?)", place, arm.key, label)
        self._sql(
            "INSERT OR IGNORE INTO trials (problem, copy, arm)"
            " SELECT problems.key, copy, arms.key FROM problems, arms"
        )

    @property
    def size(self) -> int:
        """The number of problems."""
        return int(self._sql("SELECT ifnull(max(place) + 1, 0) FROM problems")[0][0])

    def labels(self) -> list[ArmLabel]:
        rows = self._sql("SELECT body FROM arms ORDER BY place")
        return [ArmLabel.model_validate_json(body) for (body,) in rows]

    def finished_and_total(self) -> tuple[int, int]:
        """Return the numbers of finished trials and of all. Failed ones count as unfinished."""
        [(left, total)] = self._sql(f"SELECT total({_UNFINISHED}), count(*) FROM {_CHOSEN}")
        return total - int(left), total

    def trials(self, *, only_unfinished: bool = False) -> Iterator[Trial]:
        """Yield trials problem by problem, so that stopping early still lets arms be compared."""
        for start in range(0, self.size, _PAGE):
            rows = self._sql(
                "SELECT id, problems.place, arms.place, problems.body, run, outcome, correct, calls"
                f" FROM {_CHOSEN} WHERE {_ON_PAGE}"
                f" AND {_UNFINISHED if only_unfinished else 'true'} ORDER BY 2, 3",
                start,
            )
            for number, place, arm, body, run, kept, right, calls in rows:
                problem = Problem.model_validate_json(body)
                outcome = TrialResult.model_validate_json(kept) if kept else None
                yield Trial(number, place, arm, problem, run, outcome, bool(right), calls > 0)

    def run_folder(self, run: str) -> RunFolder:
        return RunFolder(self.folder / "runs" / run)

    def begin(self, trial: Trial, run: str | None) -> RunFolder:
        run = run or new_id()
        self._sql("UPDATE trials SET run = ?, outcome = NULL WHERE id = ?", run, trial.id)
        return self.run_folder(run)

    def finish(self, trial: Trial, outcome: TrialResult, *, has_run: bool = True) -> None:
        self._sql(
            "UPDATE trials SET outcome = ?, graded_by = NULL, run = iif(?, run, NULL) WHERE id = ?",
            *(outcome.model_dump_json(exclude_defaults=True), has_run, trial.id),
        )

    def grade(self) -> None:
        """Grade the new results, and those whose expected answer has changed."""
        for start in range(0, self.size, _PAGE):
            rows = self._sql(
                "SELECT id, outcome, ifnull(json_extract(problems.body, '$.answers'), '[]') answers"
                f" FROM {_CHOSEN} WHERE {_ON_PAGE}"
                " AND outcome IS NOT NULL AND graded_by IS NOT answers",
                start,
            )
            with self.transaction():
                for number, outcome, answers in rows:
                    right = _is_right(TrialResult.model_validate_json(outcome), json.loads(answers))
                    self._sql(
                        "UPDATE trials SET graded_by = ?, correct = ? WHERE id = ?",
                        *(answers, right, number),
                    )

    def charge(self, trial: int, charge: Charge, sign: int = 1) -> None:
        amounts = {
            "calls": 1,
            "cost_usd": charge.cost_usd or 0,
            "unpriced": charge.cost_usd is None,
        }
        amounts |= {name: getattr(charge, name) for name in _TOKENS}
        sums = ", ".join(f"{name} = {name} + ?" for name in amounts)
        self._sql(
            f"UPDATE trials SET {sums} WHERE id = ?",
            *(sign * amount for amount in amounts.values()),
            trial,
        )

    def spent(self) -> tuple[ModelUsage, float]:
        """Return the usage of the chosen trials, and the part of their cost that is known."""
        counted = ("calls", *_TOKENS)
        totals = ", ".join(f"total({name})" for name in ("cost_usd", "unpriced", *counted))
        [(cost, unpriced, *counts)] = self._sql(f"SELECT {totals} FROM {_CHOSEN}")
        cost, usage = max(round(cost, 9), 0), dict(zip(counted, counts, strict=True))
        return ModelUsage(**usage, cost_usd=None if unpriced else cost), cost


def _is_right(outcome: TrialResult, answers: Sequence[str]) -> bool:
    return any(matches(outcome.given, one) for one in answers) if answers else outcome.verified


def name_for(file: Path) -> str:
    return re.sub(r"[^\w.-]+", "-", file.stem).strip(".-")[:60] or "problems"


def _folder(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise ConfigError(f"--name {name}: use up to 60 letters, digits, dots and hyphens.")
    return evaluations() / name
