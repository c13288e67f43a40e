"""The problems in the two files are model-written and model-labelled."""

import json
from pathlib import Path

import pytest

from mullover.api.routing import plain_task, route
from mullover.techniques.auto.by_words import Features, choose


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


ARGUMENTS = [
    "Prove that there are infinitely many primes",
    "Prove that √2 is irrational",
    "Prove that this loop never fails and that the function cannot hang",
    "Show that 2^n + 1 is divisible by 3 for odd n",
    "Give a short proof that the queue cannot deadlock",
    "Design a proof that the function cannot hang",
    "√2가 무리수임을 증명해줘",
    "Should we use Kafka? Our consumers crash sometimes",
    "Should we offer 24/7 support?",
    "The server has a memory leak and crashes. Should we rewrite it in Go?",
    "Should we refactor the parser?",
    "Fix n and prove that the algorithm never fails",
    "Fix a prime p. Show that the function never fails",
    "Fix or rewrite? Should we rewrite our crashing parser?",
    "Kafka or RabbitMQ? Our consumers crash sometimes",
    "Our consumers crash sometimes. Do we need Kafka?",
    "24/7 지원을 해야 할까요?",
    "Our tests fail 1/3 of the time. Is a paid CI worth it?",
    "Help me decide whether to drop Python 3.9, whose builds keep failing",
    "컨슈머가 자꾸 죽는데 Kafka를 도입해야 할까요?",
]


@pytest.mark.parametrize("problem", ARGUMENTS)
def test_a_proof_or_a_decision_is_no_work_on_code_and_no_computation(problem):
    assert (route(problem), plain_task(problem)) == ("custom", None)
    for effort in ("low", "medium", "high"):
        chosen = choose(Features(problem, effort, calls=200, guided=True))
        assert chosen.why in ("it asks for a proof", "it is a contested choice")
        assert chosen.technique in ("cot", "refine", "debate")


@pytest.mark.parametrize(
    ("problem", "task"),
    [
        ("Refactor the error handling", "refactor"),
        ("Please design a rate limiter for our API", "design"),
        ("Debug the crash in the parser. Should we log it too?", "debug"),
        ('Should I worry?\nTraceback (most recent call last):\n  File "a.py", line 1', "debug"),
        ("결제 시스템의 아키텍처를 설계해줘", "design"),
        ("이 함수를 리팩토링해 주세요", "refactor"),
        ("로그인 버그를 고쳐줘", None),
        ("Design a logo for my bakery", None),
        ("Fix the grammar in this sentence", None),
        ("Why does a segfault happen?", None),
        ("The app crashes on launch", None),
        ("리팩토링이 뭔가요?", None),
    ],
)
def test_only_a_traceback_or_an_opening_verb_is_a_plain_sign(problem, task):
    assert plain_task(problem) == task


@pytest.mark.parametrize(
    "problem",
    [
        "The test fails. I can't decide whether it's the cache, so find the bug",
        "Login returns 500, which is better than before but still broken",
        "Fix the crash in the parser. Should we log it too?",
        "Fix the parser's crash and prove that it is gone",
        "The login crashes. What should I do?",
        "Logs show that the server crashes on start",
    ],
)
def test_a_bug_report_with_such_words_in_passing_is_still_one(problem):
    assert route(problem) == "debug"
