"""Recorded runs open and apply in every release, and replay while their techniques are unchanged.

If a replay fails here, raise the technique's `version` and add an archive with `record.py`.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

import mullover
from mullover import StoreError
from mullover.runtime.runs import RunFolder, home
from mullover.techniques.tuning import Tuning
from tests.formats.record import EVALUATION, FILES, FIXED, scenarios
from tests.support.projects import write
from tests.support.quiz import quiz
from tests.support.terminal import run

ARCHIVES = sorted((Path(__file__).parent / "runs").glob("*.tar.xz"))
each_archive = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)


@cache
def results(archive):
    with tarfile.open(archive) as packed:
        return json.load(packed.extractfile("./results.json"))


def unpack(archive):
    with tarfile.open(archive) as packed:
        packed.extractall(home(), filter="data")
    return results(archive)


def execute(run_id, statement, *values):
    with closing(sqlite3.connect(RunFolder.find(run_id).path / "journal.db")) as db, db:
        return db.execute(statement, values).fetchall()


def is_current(run_id):
    [(plan,)] = execute(run_id, "SELECT value FROM facts WHERE name = 'plan'")
    techniques = Tuning().techniques()
    return all(techniques[name].version == n for name, n in json.loads(plan)["versions"].items())


def holds(opened, stored):
    """Whether all that was stored is there. A later release may add keys."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


@each_archive
def test_every_run_opens_whole_even_if_it_was_killed_at_the_end(archive):
    for name, stored in unpack(archive)["runs"].items():
        assert holds(run("show", stored["run_id"], "--json").json, stored), name
        assert run("show", stored["run_id"], "--markdown").status == 0, name

        execute(stored["run_id"], "DELETE FROM facts WHERE name = 'result'")
        kept = {key: stored[key] for key in ("patch", "verification", "usage", "thoughts")}
        assert holds(run("show", stored["run_id"], "--json").json, kept), name


@each_archive
def test_every_verified_patch_applies(archive, tmp_path):
    runs = unpack(archive)["runs"].items()
    verified = {
        name: stored
        for name, stored in runs
        if stored["patch"] and stored["verification"] == "verified"
    }
    assert {"debug", "debug, infill", "refactor"} <= verified.keys()
    for name, stored in verified.items():
        root = write(tmp_path / stored["run_id"], FIXED if name == "refactor" else FILES)
        moved = "UPDATE facts SET value = json_set(value, '$.snapshot.root', ?) WHERE name = 'plan'"
        execute(stored["run_id"], moved, str(root))
        assert run("apply", stored["run_id"]).status == 0, name
        added = [line[1:] for line in stored["patch"].split("\n") if line.startswith("+ ")]
        assert added[0] in (root / "prices.py").read_text(), name


@each_archive
async def test_every_run_replays_or_says_why_not(archive):
    for name, stored in unpack(archive)["runs"].items():
        if is_current(stored["run_id"]):
            replayed = await mullover.replay(stored["run_id"])
            assert holds(json.loads(replayed.to_json()), stored), name
            continue
        for again in (mullover.replay, mullover.resume):
            with pytest.raises(StoreError, match=r"version \d+ of the technique.*start a new run"):
                await again(stored["run_id"])


def test_every_scenario_has_a_recording_that_replays():
    current = set()
    for archive in ARCHIVES:
        current |= {name for name, r in unpack(archive)["runs"].items() if is_current(r["run_id"])}
    assert current == {name for name, *_ in scenarios()}


@each_archive
def test_an_evaluation_opens_and_pays_for_no_trial_again(archive):
    stored = unpack(archive)["evaluation"]
    assert holds(run("eval", "--name", stored["name"], "--json").json, stored)

    model = stored["arms"][0]["models"][0]
    again = run("eval", quiz(2), *EVALUATION, "-m", model, "--max-calls", 0, "--json").json
    assert holds(again["trials"], stored["trials"])
    for trial in stored["trials"]:
        replayed = run("replay", trial["run_id"], "--json")
        expected = (0, trial["given"]) if is_current(trial["run_id"]) else (2, None)
        assert (replayed.status, replayed.json["final"]) == expected
