"""Stored evaluations with a grader, and what the migration makes of those from before it."""

import json
import sqlite3
from contextlib import closing

import pytest

from mullover.runtime.runs import evaluations
from tests.formats.test_runs import holds
from tests.formats.test_samples import sample
from tests.support.projects import write
from tests.support.quiz import graded_set
from tests.support.terminal import run


def restored(version, change=""):
    folder = write(evaluations() / "set", {})
    with closing(sqlite3.connect(folder / "trials.db")) as db:
        db.executescript(sample(version, "evaluation.sql").read_text(encoding="utf-8") + change)
    return run("eval", "--name", "set", "--json").json


def test_a_graded_evaluation_opens_and_pays_for_no_grade_again():
    opened, stored = restored("2"), json.loads(sample("2", "evaluation.json").read_text())
    assert holds(opened, stored)
    models = ("-m", stored["arms"][0]["models"][0], "--grader", stored["grader"])
    again = run("eval", graded_set(), "--technique", "direct", *models, "--max-calls", 0, "--json")
    assert (again.status, again.json) == (0, opened)


@pytest.mark.parametrize(
    ("change", "estimated"), [("id = id", False), ("calls = 2", True), ("outcome = NULL", True)]
)
def test_a_call_that_an_earlier_release_lost_is_shown_as_estimated(change, estimated):
    report = restored("1", f"UPDATE trials SET {change} WHERE id = 1;")
    assert report["usage"]["estimated"] is estimated


def test_an_earlier_wrong_that_code_cannot_judge_is_left_open_for_a_grader():
    report = restored("1", "UPDATE trials SET outcome = json_set(outcome, '$.given', 'four');")
    assert [arm["undecided"] for arm in report["arms"]] == [2, 2]
