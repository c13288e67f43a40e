"""From a symptom alone: a model's test reproduces it, and the existing suite guards the patch."""

import pytest

import mullover
from mullover import ConfigError
from tests.support.bugs import (
    FILES,
    MISSES,
    REPRO,
    edit,
    editing,
    engineer,
    patch,
    repair,
    reproducing,
    strong,
)
from tests.support.projects import PYTEST, repository
from tests.support.scripted import Scripted, calls, prompt

PASSING = "from prices import total\n\n\ndef test_nothing():\n    assert total(0) == 0\n"
GREEN = FILES | {"test_prices.py": PASSING}
RIGHT = editing("cents // 4", "cents // 5", cause="The rate is wrong.")


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "project", GREEN)


def last_message(model):
    return model.requests[-1].messages[-1].content


async def test_one_call_reproduces_and_fixes_and_the_result_names_the_suite(root):
    result = await repair(root, model := strong(calls(reproducing(), RIGHT)), check=None)

    assert (result.verification, result.usage.calls) == ("unchecked", 1)
    assert "+    assert tax(100) == 20" in result.patch
    assert "+    return cents // 5" in result.patch
    assert result.details["reproduction"]["path"] == "test_tax.py"
    assert "pytest" in result.details["suite"]
    assert result.details["suite"] in prompt(model.requests[0])
    assert await mullover.replay(result.run_id) == result


async def test_with_reproduce_the_users_green_check_is_the_suite_and_verifies(root):
    result = await repair(root, strong(calls(reproducing(), RIGHT)), reproduce=True)
    assert (result.verification, result.details["suite"]) == ("verified", PYTEST)
    assert "25 == 20" in result.details["reproduction"]["failure"]


async def test_a_green_check_without_reproduce_is_refused_before_any_call(root):
    with pytest.raises(ConfigError, match=r"(?s)passes already.*--reproduce"):
        await repair(root, model := strong(calls(reproducing(), RIGHT)))
    assert not model.requests


@pytest.mark.parametrize("options", [{"check": None}, {"reproduce": True}])
async def test_a_patch_that_breaks_the_existing_suite_is_no_solution(root, options):
    constant = calls(reproducing(), editing("cents // 4", "20"))
    model = strong(constant, calls(editing("return 20", "return cents // 5")))
    result = await repair(root, model, **options)
    assert "Broken: test_prices.py::test_nothing" in last_message(model)
    assert "+    return cents // 5" in result.patch

    budget = mullover.Budget(max_calls=1)
    result = await repair(root, strong(constant), budget=budget, **options)
    assert result.verification == "failed" or result.details["unsolved"]


@pytest.mark.parametrize(
    ("test", "told"),
    [
        (REPRO.replace("assert tax", "assert tux"), "NameError"),
        (REPRO.replace("from prices", "from prizes"), "prizes"),
        (REPRO.replace("== 20", "== 25"), "passes already"),
    ],
)
async def test_a_test_that_reproduces_nothing_can_be_corrected(root, test, told):
    model = strong(calls(reproducing(test, "test_first.py"), RIGHT), calls(reproducing()))
    result = await repair(root, model, reproduce=True)
    assert "does not reproduce the problem" in last_message(model)
    assert told in last_message(model)
    assert (result.verification, result.usage.calls) == ("verified", 2)
    assert "test_first.py" not in result.patch


async def test_the_model_sees_how_its_test_fails(root):
    result = await repair(root, model := strong(calls(reproducing()), calls(RIGHT)), reproduce=True)
    assert "25 == 20" in last_message(model)
    assert result.verification == "verified"


async def test_a_fresh_attempt_keeps_the_test(root):
    model = strong(calls(reproducing()), *MISSES, calls(RIGHT))
    result = await repair(root, model, reproduce=True)
    assert "assert tax(100) == 20" in prompt(model.requests[-1])
    assert (result.verification, result.usage.calls) == ("verified", 5)


async def test_a_patch_with_no_test_is_never_verified_by_a_green_suite(root):
    model = strong(calls(RIGHT), calls(text="No test can show it."))
    result = await repair(root, model, reproduce=True, budget=mullover.Budget(max_calls=3))
    assert "+    return cents // 5" in result.patch
    assert result.verification == "failed"


async def test_with_no_suite_the_result_says_that_no_existing_test_ran(tmp_path):
    root = repository(tmp_path, {"prices.py": FILES["prices.py"]})
    result = await repair(root, strong(calls(reproducing(), RIGHT)), check=None)
    assert (result.verification, "suite" in result.details) == ("unchecked", False)
    assert any("No existing test guards" in warning for warning in result.warnings)


async def test_protect_holds_with_no_suite(tmp_path):
    root = repository(tmp_path, {"prices.py": FILES["prices.py"]})
    model = strong(calls(reproducing(), RIGHT), calls(("give_up", {"reason": "Protected."})))
    result = await repair(root, model, check=None, protect=["prices.py"])
    assert "protected by --protect" in prompt(model.requests[-1])
    assert result.patch is None


async def test_allow_test_edits_holds_beside_a_models_test(root):
    model = strong(calls(reproducing(), RIGHT, editing("(0) == 0", "(5) == 6", "test_prices.py")))
    result = await repair(root, model, reproduce=True, allow_test_edits=True)
    assert (result.verification, result.usage.calls) == ("verified", 1)


async def test_a_test_that_the_model_deletes_verifies_nothing(root):
    name, test = reproducing()
    test |= {"command": "python3 -Sc 'import prices as p; assert p.tax(20) == 4'"}
    deleting = calls((name, test), RIGHT, ("move", {"path": test["path"]}))
    result = await repair(root, model := strong(deleting, calls(reproducing())), reproduce=True)
    assert "test_tax.py is gone" in last_message(model)
    assert "+    assert tax(100) == 20" in result.patch


async def test_tests_that_fail_already_are_named(tmp_path):
    root = repository(tmp_path, GREEN | {"test_old.py": "def test_old():\n    assert 0\n"})
    result = await repair(root, strong(calls(reproducing(), RIGHT)), reproduce=True)
    assert any("test_old.py::test_old" in warning for warning in result.warnings)


async def test_under_the_tree_the_suite_guards_a_patch_that_has_no_test(root):
    model = Scripted(engineer(lambda request: patch(edit("cents // 4", "20"))))
    result = await repair(root, model, check=None, technique="tree", effort="low")
    assert any("No test reproduced" in warning for warning in result.warnings)
    assert "test_nothing" in result.details["verdict"]
    assert result.details["unsolved"]
