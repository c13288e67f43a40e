"""Every technique goes through the same trials."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

import mullover
from mullover import Budget, ModelReply
from mullover.runtime.runs import RunFolder
from mullover.techniques.tuning import NAMES
from tests.support.bugs import FILES, RIGHT, engineer, in_attempt
from tests.support.experts import helpful
from tests.support.pacing import killed_at
from tests.support.projects import contents, write
from tests.support.sandboxes import AUTO_WARNINGS
from tests.support.scripted import Scripted, asked_for, obliging
from tests.support.stub_server import ChatStub
from tests.support.terminal import run, served

pytestmark = pytest.mark.parametrize("technique", NAMES)

PROBLEM = "What is 17 * 23?"
DEEP = "[" * 600 + "]" * 600
NONSENSE = {
    "empty": lambda request: "",
    "cut off": lambda request: ModelReply(text="the answer is 39", cut_off=True),
    "prose": lambda request: "Purple monkeys (dishwasher",
    "wrong types": lambda request: (
        {key: [[None], 7, {"x": []}] for key in asked_for(request)} or "("
    ),
    "deep JSON": lambda request: (
        "{" + ", ".join(f'"{key}": {DEEP}' for key in [*asked_for(request), "a"]) + "}"
    ),
    "noise in the right form": obliging,
}


def test_a_helpful_model_from_the_command_line(technique):
    with ChatStub(served(helpful)) as stub:
        ran = run("solve", PROBLEM, "--technique", technique, "-m", stub.spec, "--json")
        replayed = run("replay", "--json")
    assert (ran.status, ran.json["technique"], ran.json["final"]) == (0, technique, "391")
    warnings = list(AUTO_WARNINGS) if technique in ("pal", "react") else []  # they run a program
    assert (ran.json["usage"]["calls"], ran.json["warnings"]) == (len(stub.requests), warnings)
    assert replayed.json == ran.json


@pytest.mark.parametrize("kind", NONSENSE)
async def test_a_model_that_talks_nonsense(technique, kind):
    model = Scripted(NONSENSE[kind])
    few = ["delegate.parts=2"] if technique == "delegate" else []  # each part runs programs
    result = await mullover.solve(PROBLEM, models=model, technique=technique, options=few)
    assert (result.stop_reason, result.error) == ("finished", None)
    for error in ("Traceback", "Error", "No usable", "the answer is 39"):
        assert error not in (result.answer or "")
    if kind in ("empty", "cut off"):
        assert result.answer is None
        assert result.warnings


async def test_a_budget_of_three_calls(technique):
    model, budget = Scripted(helpful), Budget(max_calls=3)
    result = await mullover.solve(PROBLEM, models=model, technique=technique, budget=budget)
    assert result.usage.calls == len(model.requests) <= 3
    assert "391" in result.answer
    assert await mullover.replay(result.run_id) == result
    more = await mullover.resume(result.run_id, models=model, budget=Budget(max_calls=99))
    assert (more.stop_reason, more.final) == ("finished", "391")


def test_a_kill_followed_by_resume(technique):
    def solve():
        return mullover.solve(PROBLEM, models=Scripted(helpful), technique=technique)

    whole = asyncio.run(solve())
    assert killed_at(len(whole.thoughts) // 2, solve, "add_thought")
    folder = next(RunFolder.all())
    with closing(sqlite3.connect(folder.path / "journal.db")) as db:
        [(recorded,)] = db.execute("SELECT count(*) FROM effects WHERE kind = 'model'")

    resumed = asyncio.run(mullover.resume(folder.id, models=(model := Scripted(helpful))))
    assert (resumed.answer, resumed.thoughts) == (whole.answer, whole.thoughts)
    assert recorded + len(model.requests) == whole.usage.calls > len(model.requests)


async def test_with_a_check_the_answer_is_a_verified_patch(technique, tmp_path):
    root = write(tmp_path, FILES | {"check.py": "from prices import *\nassert total(100) == 120\n"})
    before = contents(root)
    fixes = engineer(lambda request: RIGHT)
    model = Scripted(lambda r: fixes(r) if in_attempt(r) or "edits" in asked_for(r) else helpful(r))
    options = {"repo": root, "check": "python3 -S check.py", "repeat": 1}
    result = await mullover.solve("Too high", models=model, technique=technique, **options)
    assert (result.verification, "cents // 5" in result.patch) == ("verified", True)
    assert contents(root) == before
