"""What `auto` chooses with no call: by plain signs, and by words for a small model."""

import pytest

import mullover
from mullover import Budget
from tests.support.experts import helpful
from tests.support.scripted import Scripted

WORDS = "Each of 17 boxes holds 23 pens. How many pens are there?"
CHOICE = "Should we use Postgres or MongoDB?"


def lookup(word: str) -> str:
    return word


async def solve(problem, small=True, **options):
    return await mullover.solve(problem, models=Scripted(helpful, small=small), **options)


@pytest.mark.parametrize(
    ("problem", "options", "technique", "why"),
    [
        ("What is the capital of Australia?", {}, "direct", "look-up"),
        ("Who was prime minister of the UK from 1979 to 1990?", {}, "direct", "look-up"),
        ("When did the Marshall Plan start?", {}, "direct", "look-up"),
        ("What is 1234+5678?", {}, "pal", "computation"),
        ("호주의 수도는?", {}, "direct", "look-up"),
        ("Is 2^67 - 1 prime?", {}, "pal", "computation"),
        (WORDS, {}, "cot", "word problem"),
        (WORDS, {"effort": "high"}, "vote", "word problem"),
        (WORDS, {"effort": "high", "budget": Budget(max_calls=2)}, "cot", "too small for vote"),
        ("If each cat is older than every dog, is Tom older?", {}, "vote", "several steps"),
        ("Plan three days in Rome for under 400 euros", {}, "tree", "search"),
        (CHOICE, {}, "debate", "contested"),
        ("Prove that there are infinitely many primes", {}, "cot", "proof"),
        ("Prove that √2 is irrational", {}, "cot", "proof"),
        ("Should we use Kafka? Our consumers crash sometimes", {}, "debate", "contested"),
        ("Should we offer 24/7 support?", {}, "debate", "contested"),
        ("Name a bank with 24/7 support", {"effort": "low"}, "cot", "reasoning"),
    ],
)
async def test_words_choose_for_a_small_model_and_say_why(problem, options, technique, why):
    result = await solve(problem, **options)
    assert (result.task, result.technique) == ("custom", technique)
    assert why in result.details["auto"]


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize(
    ("problem", "options", "task", "technique", "why"),
    [
        ("Design a rate limiter for our API", {}, "design", "tree", "steps"),
        ("결제 시스템을 설계해줘", {}, "design", "tree", "steps"),
        ("Why?", {"task": "refactor", "effort": "high"}, "refactor", "tree", "steps"),
        ("What does 'ort' mean?", {"tools": [lookup]}, "custom", "react", "tools"),
        ("Why?", {"algorithm": "bfs"}, "custom", "tree", "settings"),
    ],
)
async def test_plain_signs_choose_for_any_model(problem, options, task, technique, why, small):
    result = await solve(problem, small, budget=Budget(max_calls=2), **options)
    assert (result.task, result.technique) == (task, technique)
    assert why in result.details["auto"]


@pytest.mark.parametrize("effort", ["low", "medium", "high"])
async def test_a_look_up_takes_one_call(effort):
    assert (await solve("Who wrote Middlemarch?", effort=effort)).usage.calls == 1


async def test_more_effort_spends_more():
    low, medium, high = [await solve(CHOICE, effort=e) for e in ("low", "medium", "high")]
    assert low.usage.calls < medium.usage.calls < high.usage.calls


@pytest.mark.parametrize(("calls", "technique"), [(2, "cot"), (3, "vote")])
async def test_a_vote_of_chains_and_programs_needs_only_three_calls(calls, technique):
    model = Scripted(helpful, small=True)
    budget = Budget(max_calls=calls)
    result = await mullover.solve(WORDS, models=model, effort="high", budget=budget)
    assert result.technique == technique
