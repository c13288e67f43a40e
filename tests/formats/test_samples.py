"""What users stored with each format version still opens. The samples are never rewritten."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

import mullover
from mullover import Task
from mullover.config import configure, user_file
from mullover.runtime.runs import RunFolder, evaluations
from mullover.tasks import libraries
from tests.formats.test_runs import holds
from tests.support.projects import write
from tests.support.quiz import quiz
from tests.support.terminal import run

pytestmark = pytest.mark.parametrize("version", ["1"])


def sample(version, name):
    return Path(__file__).parent / version / name


@pytest.mark.parametrize("killed", [False, True])
def test_a_stored_run(version, killed):
    folder = RunFolder.create(None)
    with closing(sqlite3.connect(folder.path / "journal.db")) as db:
        db.executescript(sample(version, "journal.sql").read_text(encoding="utf-8"))
        if killed:
            db.executescript("DELETE FROM facts WHERE name = 'result'")

    opened = json.loads(mullover.load(folder.id).to_json())
    stored = json.loads(sample(version, "result.json").read_text())
    keys = ("answer", "final", "usage", "thoughts") if killed else stored
    assert holds(opened, {key: stored[key] for key in keys})


def test_an_evaluation(version):
    folder = write(evaluations() / "sums", {})
    with closing(sqlite3.connect(folder / "trials.db")) as db:
        db.executescript(sample(version, "evaluation.sql").read_text(encoding="utf-8"))
    opened = run("eval", "--name", "sums", "--json").json
    stored = json.loads(sample(version, "evaluation.json").read_text())
    assert holds(opened, stored)

    # Its trials are still known by their problems and settings, so none is paid for again.
    words = ("--technique", "direct,vote:samples=3", "-m", stored["arms"][0]["models"][0])
    assert run("eval", quiz(2, "sums.csv"), *words, "--max-calls", 0, "--json").json == opened


def test_a_task_file_and_a_library(version):
    assert "Name a cause" in Task(sample(version, "task.yaml")).propose_prompt("x", [], "cause", 1)
    assert libraries.load(str(sample(version, "library.yaml"))).shortest == 2


def test_configuration(version):
    write(user_file().parent, {})
    shutil.copy(sample(version, "mullover.toml"), user_file())
    written = tomllib.loads(user_file().read_text())
    assert configure({}).settings.model_fields_set == set(written)
