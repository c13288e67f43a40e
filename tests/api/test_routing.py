"""The problems in the two files are model-written and model-labelled."""

import json
from pathlib import Path

import pytest

from mullover.api.routing import route


@pytest.mark.parametrize(("name", "right"), [("routing", 57), ("routing_unworded", 50)])
def test_routing_on_problems_written_without_sight_of_the_signs(name, right):
    lines = Path(__file__).with_name(f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    cases = list(map(json.loads, lines))
    wrong = [case for case in cases if route(case["problem"]) != case["task"]]
    assert len(cases) == 60
    assert len(cases) - len(wrong) >= right, wrong


@pytest.mark.parametrize(
    ("problem", "check", "task"),
    [
        ("refactor the error handling", False, "refactor"),
        ("What is the margin of error of this poll?", False, "custom"),
        ("Who discovered the ladybug?", False, "custom"),
        ("로그인할 때 버그가 있어요", False, "debug"),
        ("결제 시스템의 아키텍처를 설계해줘", False, "design"),
        ("A broken pipe leaks 3 litres an hour. How much is missing after two?", False, "custom"),
        ("A bug loses 3 of 40 rows. How much of the parser must change?", False, "debug"),
        ("totals are a cent short", False, "custom"),
        ("totals are a cent short", True, "debug"),
        ("clean up the parser", True, "refactor"),
        ('Traceback (most recent call last):\n  File "refactor.py", line 1', False, "debug"),
    ],
)
def test_whole_words_intent_a_check_and_a_traceback_all_count(problem, check, task):
    assert route(problem, check=check) == task
