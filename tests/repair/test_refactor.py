"""Refactoring against a real check, and chains of tasks."""

import pytest

import mullover
from mullover import ConfigError
from tests.support.bugs import FILES, RIGHT, WRONG, edit, engineer, patch
from tests.support.projects import PYTEST, repository
from tests.support.scripted import Scripted, in_turn, prompt

CLUMSY = "    if cents == 0:\n        return 0\n    return cents + tax(cents)\n"
BUGGY = FILES | {"prices.py": FILES["prices.py"].replace("    return cents + tax(cents)\n", CLUMSY)}
SOUND = BUGGY | {"prices.py": BUGGY["prices.py"].replace("// 4", "// 5")}
TARGET = {"targets": "A needless guard.", "path": "prices.py", "quote": "if cents == 0"}
CLEAN = patch(edit("    if cents == 0:\n        return 0\n", "")) | {"plan": "Drop the guard."}


async def work(root, *patches, task="refactor", **options):
    model = Scripted(engineer(in_turn(*patches), [TARGET]))
    options |= {"check": PYTEST, "repeat": 1, "task": task}
    return await mullover.solve("total is clumsy", models=model, repo=root, **options), model


@pytest.mark.parametrize("technique", ["repair", "tree"])
async def test_a_verified_refactoring_reports_size_and_complexity(tmp_path, technique):
    result, model = await work(repository(tmp_path, SOUND), CLEAN, technique=technique)
    assert (result.technique, result.verification) == (technique, "verified")
    assert result.details["refactoring"] == {
        "before": {"lines": 6, "complexity": 1},
        "after": {"lines": 4, "complexity": 0},
    }
    assert ("## Risks" in result.answer) == (technique == "tree")
    assert "if cents == 0" in prompt(model.requests[0])
    assert "` fails" not in prompt(model.requests[0])


async def test_one_that_changes_behaviour_opens_the_tree_and_all_five_steps_are_written(tmp_path):
    result, _ = await work(
        repository(tmp_path, SOUND), patch(edit("// 5", "// 3")), CLEAN, n_generate=1
    )
    assert (result.verification, result.answer.count("## ")) == ("verified", 5)


async def test_a_check_that_fails_already_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="fails already"):
        await work(repository(tmp_path, BUGGY), CLEAN)


async def test_a_chain_feeds_result_and_code_to_the_next_task(tmp_path):
    result, model = await work(repository(tmp_path, BUGGY), RIGHT, CLEAN, task="debug,refactor")
    assert (result.task, result.verification) == ("debug,refactor", "verified")
    assert "+    return cents // 5" in result.patch
    assert "-    if cents == 0:" in result.patch
    assert result.answer.index("# Debug") < result.answer.index("# Refactor")
    assert "The rate is wrong." in prompt(model.requests[-1])
    assert [run.failed for run in result.checks] == [1, 0]
    assert await mullover.replay(result.run_id) == result


@pytest.mark.parametrize(
    ("patches", "verification", "warning"),
    [
        ([WRONG], "failed", "before refactor"),
        ([RIGHT, patch(edit("// 5", "// 3"))], "verified", "at refactor"),
    ],
)
async def test_a_chain_stops_at_what_is_not_verified(tmp_path, patches, verification, warning):
    root = repository(tmp_path, BUGGY)
    result, _ = await work(root, *patches, task="debug,refactor", technique="direct")
    assert result.verification == verification
    assert any(f"stopped {warning}" in text for text in result.warnings)
    assert ("// 5" in result.patch) == (verification == "verified")
