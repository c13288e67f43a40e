"""The problems in routing.jsonl are model-written and model-labelled."""

import json
from pathlib import Path

import pytest

from mullover.tasks.routing import route


def test_routing_is_right_on_95_in_100():
    lines = Path(__file__).with_name("routing.jsonl").read_text(encoding="utf-8").splitlines()
    cases = list(map(json.loads, lines))
    wrong = [case for case in cases if route(case["problem"]) != case["task"]]
    assert len(cases) == 60
    assert len(wrong) <= 3, wrong


@pytest.mark.parametrize(
    ("problem", "check", "task"),
    [
        ("refactor the error handling", False, "refactor"),
        ("What is the margin of error of this poll?", False, "custom"),
        ("Who discovered the ladybug?", False, "custom"),
        ("로그인할 때 버그가 있어요", False, "debug"),
        ("결제 시스템의 아키텍처를 설계해줘", False, "design"),
        ("totals are a cent short", False, "custom"),
        ("totals are a cent short", True, "debug"),
        ("clean up the parser", True, "refactor"),
        ('Traceback (most recent call last):\n  File "refactor.py", line 1', False, "debug"),
    ],
)
def test_whole_words_intent_a_check_and_a_traceback_all_count(problem, check, task):
    assert route(problem, check=check) == task
