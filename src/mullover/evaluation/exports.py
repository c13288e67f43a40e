"""Exporting every trial as CSV or JSON, streamed from the store."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from mullover.core.text import printable
from mullover.evaluation.outcome import TrialResult
from mullover.evaluation.store import Store
from mullover.evaluation.summary import EvaluationSummary, graded_by, status

_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:\.\d+)?")


def rows(store: Store) -> Iterator[dict[str, object]]:
    labels = store.labels()
    for trial in store.trials():
        outcome, problem = trial.outcome or TrialResult(), trial.problem
        yield {
            "id": problem.id,
            "arm": labels[trial.arm].name,
            "status": status(trial),
            "question": problem.question,
            "expected": " | ".join(problem.answers) or problem.check,
            "given": outcome.given,
            "task": outcome.task,
            "technique": outcome.technique,
            "stop_reason": trial.outcome and outcome.stop_reason,
            **outcome.usage.model_dump(),
            "seconds": outcome.seconds,
            "actions": ", ".join(outcome.actions),
            "think_completeness": outcome.completeness,
            "error": trial.error and trial.error.message,
            "run_id": trial.run,
            "graded_by": graded_by(trial),
            "grader": trial.grade and trial.grade.model,
            "grader_reason": trial.grade and trial.grade.reason,
            "grader_run_id": trial.grader_run,
        }


def write_csv(store: Store, path: Path) -> None:
    # Without the BOM, Excel would not read it as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        for number, row in enumerate(rows(store)):
            if not number:
                writer.writerow(row)
            writer.writerow(map(_as_text, row.values()))


def _as_text(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    is_formula = _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value)
    return "'" * bool(is_formula) + printable(value)


def write_json(store: Store, summary: EvaluationSummary, stream: TextIO) -> None:
    figures = json.dumps(summary.model_dump(mode="json"), indent=2)
    stream.write(figures.removesuffix("\n}") + ',\n  "trials": [')
    for number, row in enumerate(rows(store)):
        stream.write(f"{',' * bool(number)}\n    {json.dumps(row)}")
    stream.write("\n  ]\n}\n")
