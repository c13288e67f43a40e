"""An evaluation's SQLite store. Trials are keyed by problem and arm, so none is paid twice."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mullover.core.budget import Charge, ModelUsage
from mullover.core.errors import ConfigError, StoreError, suggest
from mullover.core.result import Failure
from mullover.evaluation.arms import Arm, ArmLabel
from mullover.evaluation.migrations import MIGRATIONS
from mullover.evaluation.outcome import Grade, TrialResult
from mullover.evaluation.problems import Problem
from mullover.runtime.database import Database
from mullover.runtime.runs import RunFolder, evaluations, new_id

ChargedTable = Literal["trials", "gradings"]
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
# `problems` and `arms` hold the latest selection. Other trials stay, in case they are chosen again.
_CHOSEN = """problems CROSS JOIN arms CROSS JOIN trials
    ON trials.problem = problems.key AND trials.copy = problems.copy AND trials.arm = arms.key"""
_ANSWERS = "ifnull(json_extract(problems.body, '$.answers'), '[]')"
# A grading holds for one grader and one set of expected answers, where code could not decide.
_GRADED = f"""{_CHOSEN} LEFT JOIN grader ON outcome IS NOT NULL AND correct IS NULL
    LEFT JOIN gradings ON trial = trials.id AND gradings.grader = spec AND answers = {_ANSWERS}"""
_UNFINISHED = "(outcome IS NULL OR json_extract(outcome, '$.error') IS NOT NULL)"
_PAGE = 200  # problems
_ON_PAGE = f"problems.place >= ?1 AND problems.place < ?1 + {_PAGE}"


class Trial(NamedTuple):
    id: int
    place: int
    """The problem's index in the chosen set."""
    arm: int
    problem: Problem
    run: str | None
    outcome: TrialResult | None
    """The result, or None while the trial is unfinished."""
    by_code: bool | None
    """Whether it is right, or None if code cannot tell."""
    paid: bool
    """Whether any model call has been charged to it."""
    needs_grade: bool = False
    """Code cannot tell, and there is a grader to ask."""
    grade: Grade | None = None
    grader_run: str | None = None

    @property
    def right(self) -> bool:
        return self.grade.right if self.grade else bool(self.by_code)

    @property
    def error(self) -> Failure | None:
        last = self.grade or self.outcome
        return last.error if last else None

    @property
    def awaits_grader(self) -> bool:
        return self.needs_grade and (not self.grade or bool(self.grade.error))


class Store(Database):
    def __init__(self, name: str, *, write: bool) -> None:
        self.name, self.folder = name, _folder(name)
        if not write and not (self.folder / "trials.db").exists():
            known = [file.parent.name for file in evaluations().glob("*/trials.db")]
            cure = suggest(name, known) if known else "Give a file of problems."
            raise StoreError(f"There is no evaluation {name!r}. {cure}")
        super().__init__(self.folder / "trials.db", f"Evaluation {name}", MIGRATIONS, write=write)

    def choose(
        self, problems: Iterable[Problem], arms: Sequence[Arm], grader: str | None = None
    ) -> None:
        """Replace the selection, and add a trial for each new pair of a problem and an arm."""
        self._sql("DELETE FROM grader")
        if grader:
            self._sql("INSERT INTO grader VALUES (?)", grader)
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

    @property
    def grader(self) -> str | None:
        return next((str(spec) for (spec,) in self._sql("SELECT spec FROM grader")), None)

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
                "SELECT trials.id, problems.place, arms.place, problems.body, trials.run, outcome,"
                " correct, trials.calls, spec, grade, gradings.run"
                f" FROM {_GRADED} WHERE {_ON_PAGE}"
                f" AND {_UNFINISHED if only_unfinished else 'true'} ORDER BY 2, 3",
                start,
            )
            for number, place, arm, body, run, kept, right, calls, spec, grade, grader_run in rows:
                yield Trial(
                    number,
                    place,
                    arm,
                    Problem.model_validate_json(body),
                    run,
                    outcome=TrialResult.model_validate_json(kept) if kept else None,
                    by_code=None if right is None else bool(right),
                    paid=calls > 0,
                    needs_grade=bool(spec),
                    grade=Grade.model_validate_json(grade) if grade else None,
                    grader_run=grader_run,
                )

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
        """Grade by code the new results, and those whose expected answer has changed.

        The column `graded_by` holds the expected answers that a result was last graded against.
        """
        for start in range(0, self.size, _PAGE):
            rows = self._sql(
                f"SELECT id, outcome, {_ANSWERS} answers FROM {_CHOSEN} WHERE {_ON_PAGE}"
                " AND outcome IS NOT NULL AND graded_by IS NOT answers",
                start,
            )
            with self.transaction():
                for number, outcome, answers in rows:
                    right = TrialResult.model_validate_json(outcome).is_right(json.loads(answers))
                    self._sql(
                        "UPDATE trials SET graded_by = ?, correct = ? WHERE id = ?",
                        *(answers, right, number),
                    )

    def grading(self, trial: Trial) -> tuple[int, str | None]:
        """Return the id of its grading by the chosen grader, and the run if that has begun."""
        key = f"SELECT ?1, spec, {_ANSWERS} FROM grader, problems WHERE place = ?2"
        columns, values = "(trial, grader, answers)", (trial.id, trial.place)
        self._sql(f"INSERT OR IGNORE INTO gradings {columns} {key}", *values)
        [(number, run)] = self._sql(
            f"SELECT id, run FROM gradings WHERE {columns} = ({key})", *values
        )
        return number, run

    def begin_grading(self, number: int) -> RunFolder:
        self._sql("UPDATE gradings SET run = ? WHERE id = ?", run := new_id(), number)
        return self.run_folder(run)

    def finish_grading(self, number: int, grade: Grade) -> None:
        body = grade.model_dump_json(exclude_defaults=True)
        self._sql("UPDATE gradings SET grade = ? WHERE id = ?", body, number)

    def charge(
        self, row: int, charge: Charge, sign: int = 1, table: ChargedTable = "trials"
    ) -> None:
        amounts = {
            "calls": 1,
            "cost_usd": charge.cost_usd or 0,
            "unpriced": charge.cost_usd is None,
        }
        amounts |= {name: getattr(charge, name) for name in ("estimated", *_TOKENS)}
        sums = ", ".join(f"{name} = {name} + ?" for name in amounts)
        self._sql(
            f"UPDATE {table} SET {sums} WHERE id = ?",
            *(sign * amount for amount in amounts.values()),
            row,
        )

    def spent(self) -> tuple[ModelUsage, float]:
        """Return the usage of the chosen trials and their gradings, and the cost that is known."""
        trials, gradings = self._spent("trials"), self._spent("gradings")
        return trials[0] + gradings[0], trials[1] + gradings[1]

    def spent_on_grading(self) -> ModelUsage:
        return self._spent("gradings")[0]

    def _spent(self, table: ChargedTable) -> tuple[ModelUsage, float]:
        counted = ("calls", *_TOKENS)
        names = ("cost_usd", "unpriced", "estimated", *counted)
        totals = ", ".join(f"total({table}.{name})" for name in names)
        rows = _CHOSEN if table == "trials" else f"{_CHOSEN} JOIN gradings ON trial = trials.id"
        [(cost, unpriced, estimated, *counts)] = self._sql(f"SELECT {totals} FROM {rows}")
        cost, usage = max(round(cost, 9), 0), dict(zip(counted, counts, strict=True))
        total = ModelUsage(**usage, cost_usd=None if unpriced else cost, estimated=estimated > 0)
        return total, cost


def name_for(file: Path) -> str:
    return re.sub(r"[^\w.-]+", "-", file.stem).strip(".-")[:60] or "problems"


def _folder(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise ConfigError(f"--name {name}: use up to 60 letters, digits, dots and hyphens.")
    return evaluations() / name
