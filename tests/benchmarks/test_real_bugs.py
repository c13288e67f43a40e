"""The real-bug benchmark's own logic, on two made-up releases."""

import difflib
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from bugs import catalogue, localization
from bugs.building import built, git, upstream_fix
from bugs.cache import Cache
from bugs.catalogue import Bug, Function
from bugs.fixing import read_run
from bugs.judge import rejection

import mullover
from tests.support.projects import write

MEAN = "def mean(values):\n    return sum(values) / len(values)\n"
OLD_MEAN = MEAN.replace("/", "//")
TOTAL = "\n\ndef total(values):\n    return sum(values)\n"
IMPORT = "from stats import *\n\n\n"
TEST_MEAN = IMPORT + "def test_half():\n    assert mean([1, 2]) == 1.5\n"
TEST_OTHERS = f"""\
import time, pytest
{IMPORT}
def test_whole():
    assert mean([2, 4]) == 3

def test_never():
    assert False

@pytest.mark.parametrize("now", [time.time_ns()])
def test_with_a_new_id_each_run(now):
    assert total([now]) == now
"""
BUG = Bug(
    id="stats-mean",
    package="stats",
    version="2",
    old_version="1",
    faulty=(Function("stats.py", "mean"),),
    check="python -m pytest -q --disable-plugin-autoload tests/test_mean.py",
    failing_tests=("tests/test_mean.py::test_half",),
    symptom="The mean of 1 and 2 is 1.",
    split="tune",
)

confined = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


class Offline(Cache):
    environment = Path(sys.prefix)


@pytest.fixture
def cache(tmp_path):
    tests = {"tests/test_mean.py": TEST_MEAN, "tests/test_others.py": TEST_OTHERS}
    write(tmp_path / "stats-1", {"stats.py": OLD_MEAN})
    write(tmp_path / "stats-2", {"stats.py": MEAN + TOTAL, "CHANGES.md": "Fix mean.", **tests})
    return Offline(tmp_path)


def diff(path, old, new):
    lines = (old.splitlines(keepends=True), new.splitlines(keepends=True))
    return "".join(difflib.unified_diff(*lines, f"a/{path}", f"b/{path}"))


def returning(value):
    return diff("stats.py", OLD_MEAN + TOTAL, f"def mean(values):\n    return {value}\n{TOTAL}")


@pytest.mark.parametrize(("setting", "tests"), [("test", TEST_MEAN), ("symptom", IMPORT)])
def test_a_bug_is_the_new_release_with_the_old_function(cache, setting, tests):
    with built(BUG, setting, cache) as root:
        assert (root / "stats.py").read_text() == OLD_MEAN + TOTAL
        assert (root / "tests/test_mean.py").read_text() == tests
        assert (root / "CHANGES.md").read_text() == ""
        assert git(root, "status", "--porcelain") == ""


@confined
def test_the_upstream_fix_is_accepted_despite_a_failure_and_a_changing_id(cache):
    assert rejection(BUG, "symptom", upstream_fix(BUG, cache), cache) is None


@confined
@pytest.mark.parametrize(
    ("setting", "patch", "why"),
    [
        ("symptom", returning(3), "still fails tests/test_mean.py::test_half"),
        ("test", returning(1.5), "breaks tests/test_others.py::test_whole"),
        ("test", diff("stats.py", "other\n", "text\n"), "does not apply"),
        (
            "test",
            diff("tests/test_mean.py", TEST_MEAN, TEST_MEAN.replace("1.5", "1")),
            "still fails tests/test_mean.py::test_half",
        ),
    ],
    ids=["hidden test", "regression", "conflict", "edited test"],
)
def test_a_wrong_patch_is_rejected(cache, setting, patch, why):
    assert rejection(BUG, setting, patch, cache) == why


@confined
def test_the_rank_is_that_of_the_faulty_function(cache):
    measured = localization.measure(BUG, "test", cache)
    assert (measured.crash, measured.rank, measured.suspects[0]) == (None, 1, "stats.py:mean")
    assert measured.characters > len(BUG.symptom + OLD_MEAN)
    assert measured.holds_fault
    assert localization.changes([measured], [replace(measured, rank=None)]) == [
        "stats-mean (test): rank 1, now absent"
    ]


def test_a_request_holds_the_fault_only_with_the_whole_body(tmp_path):
    write(
        tmp_path, {"stats.py": 'def mean(v):\n    """Doc."""\n    n = len(v)\n    return 1 / n\n'}
    )
    whole = "1|def mean(v):\n[left out]\n3|    n = len(v)\n4|    return 1 / n"
    assert localization.holds_fault(BUG, tmp_path, whole)
    assert not localization.holds_fault(BUG, tmp_path, whole.replace("3|    n = len(v)\n", ""))


def test_the_table_counts_the_requests_that_hold_the_fault_and_come_in_time():
    one = localization.Measurement(bug="a", setting="test", rank=1, check_seconds=1, seconds=6)
    every = [replace(one, holds_fault=True), one, replace(one, seconds=6.1)]
    head, _, row, *_ = localization.table({"test": every}).splitlines()
    cells = dict(zip(head.split(" | "), row.split(" | "), strict=True))
    assert (cells["Holds the fault"], cells["In time"]) == ("1", "2")


def test_a_traceback_is_recorded_as_a_crash():
    result = read_run(1, "", "Traceback (most recent call last):\nSystemError: depth\n")
    assert (result.crashed, result.right) == (True, False)
    assert result.note == "exit 1: SystemError: depth"


def test_a_providers_failure_leaves_the_bug_to_be_tried_again():
    report = json.loads(mullover.Result(run_id="1", stop_reason="error").to_json())
    report["error"] = {"kind": "provider", "message": "No quota."}
    with pytest.raises(RuntimeError, match="No quota"):
        read_run(3, json.dumps(report), "")


def test_every_ordinary_bug_has_a_suite_that_holds_its_failing_tests():
    for bug in (bug for bug in catalogue.load().values() if not bug.hard):
        assert bug.suite.split()[-1] == bug.test_folder
        assert all(test.startswith(f"{bug.test_folder}/") for test in bug.failing_tests)
        assert bug.check.startswith(bug.suite)
