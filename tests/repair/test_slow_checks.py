"""Suites that are too slow to run whole, and checks that fail by chance."""

import dataclasses

import pytest

import mullover
from mullover.repair import suite
from mullover.report.findings import Findings
from mullover.verification.launch import Launcher
from tests.support.bugs import FILES, FIX, editing, repair, reproducing, strong
from tests.support.projects import repository
from tests.support.scripted import calls, prompt

NEAR = "from prices import total\n\n\ndef test_nothing():\n    assert total(0) == 0\n"
SLOW = "import time\n\n\ndef test_far():\n    time.sleep(600)\n"
RIGHT = editing("cents // 4", "cents // 5")
QUICK = "python3 -Sc 'import prices as p; assert p.tax(20) == 4'"


@pytest.fixture
def slow(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "ALLOWANCE", 0.2)
    files = {"prices.py": FILES["prices.py"], "test_far.py": SLOW}
    return lambda more: repository(tmp_path / "slow", files | more)


@pytest.fixture
def spoil(monkeypatch):
    """Changes the runs on patched code, by their number, and lists the limit of each."""
    run, limits, trees = Launcher.run, [], []

    def install(change, *numbers):
        async def spoilt(self, tree, timeout, **options):
            trees.append(tree)
            if tree != trees[0] and b"// 5" in self.runner.store.read(tree, "prices.py"):
                limits.append(timeout)
                if len(limits) in numbers:
                    self, timeout = change(self, timeout)
            return await run(self, tree, timeout, **options)

        monkeypatch.setattr(Launcher, "run", spoilt)
        return limits

    return install


def busy(launcher, _):
    return dataclasses.replace(launcher, command="sleep 600"), 0.05


def unlucky(launcher, timeout):
    return dataclasses.replace(launcher, command=f"UNLUCKY=1 {launcher.command}"), timeout


async def test_the_nearest_tests_of_a_slow_suite_guard_the_patch(slow):
    constant = calls(reproducing(), editing("cents // 4", "20"))
    model = strong(constant, calls(editing("return 20", "return cents // 5")))
    result = await repair(slow({"test_near.py": NEAR}), model, check=None)

    assert "tests nearest to your edits" in prompt(model.requests[0])
    assert "Broken: test_near.py::test_nothing" in prompt(model.requests[1])
    assert Findings(result).passes
    gap = Findings(result).untested[0]
    assert "only 1 of 2 test files ran" in gap
    assert f"--check '{result.details['suite']}' --reproduce" in gap
    assert await mullover.replay(result.run_id) == result


async def test_with_no_test_near_the_result_says_so(slow):
    result = await repair(slow({}), strong(calls(reproducing(), RIGHT)), check=None, no_audit=True)
    assert "only 0 of 1 test file ran" in Findings(result).untested[0]


async def test_a_given_timeout_runs_the_suite_whole(slow):
    root, model = slow({"test_far.py": NEAR}), strong(calls(reproducing(), RIGHT))
    result = await repair(root, model, check=None, check_timeout=200, no_audit=True)
    assert result.checks[-1].command == result.details["suite"]


async def test_a_given_timeout_holds_for_the_models_test_too(slow, spoil):
    root, model = slow({"test_far.py": NEAR}), strong(calls(reproducing(), RIGHT))
    limits = spoil(busy)
    await repair(root, model, check=None, check_timeout=200, no_audit=True)
    assert limits[0] == 200


async def test_a_time_out_is_run_again_for_longer(root, spoil):
    limits = spoil(busy, 1)
    model = strong(FIX, calls(text="The patch is right."))
    result = await repair(root, model, no_audit=True, repeat=1)
    assert "runs once more" in prompt(model.requests[1])
    assert "Broken:" not in prompt(model.requests[1])
    assert any("ran out of time once" in warning for warning in result.warnings)
    assert (result.verification, limits[1]) == ("verified", 3 * limits[0])
    assert await mullover.replay(result.run_id) == result


async def test_an_endless_loop_is_run_again_only_once(root, spoil):
    limits = spoil(busy, 1, 2, 3)
    model = strong(FIX, calls(text="Again."), calls(text="And again."))
    result = await repair(root, model, check=QUICK, budget=mullover.Budget(max_calls=3))
    assert (result.verification, len(limits)) == ("failed", 2)


@pytest.mark.parametrize(
    ("failing_runs", "verification"), [((1,), "verified"), ((1, 3), "failed"), ((1, 2), "failed")]
)
async def test_one_flaky_failure_is_forgiven_and_named(tmp_path, spoil, failing_runs, verification):
    luck = "import os\n\n\ndef test_luck():\n    assert 'UNLUCKY' not in os.environ\n"
    root = repository(tmp_path / "flaky", FILES | {"test_luck.py": luck})
    spoil(unlucky, *failing_runs)
    budget = mullover.Budget(max_calls=1)
    result = await repair(root, strong(FIX), no_audit=True, repeat=1, budget=budget)
    assert result.verification == verification
    is_named = any("test_luck.py::test_luck failed once" in text for text in result.warnings)
    assert is_named == (verification == "verified")
