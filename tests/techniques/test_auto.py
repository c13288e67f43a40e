import pytest

import mullover
from mullover import Budget
from tests.support.experts import helpful
from tests.support.scripted import Scripted

WORDS = "Each of 17 boxes holds 23 pens. How many pens are there?"
CHOICE = "Should we use Postgres or MongoDB?"


def lookup(word: str) -> str:
    return word


async def solve(problem, **options):
    return await mullover.solve(problem, models=Scripted(helpful), **options)


@pytest.mark.parametrize(
    ("problem", "options", "technique", "why"),
    [
        ("What is the capital of Australia?", {}, "direct", "look-up"),
        ("Who was prime minister of the UK from 1979 to 1990?", {}, "direct", "look-up"),
        ("When did the Marshall Plan start?", {}, "direct", "look-up"),
        ("What is 1234+5678?", {}, "pal", "computation"),
        ("호주의 수도는?", {}, "direct", "look-up"),
        ("Is 2^67 - 1 prime?", {}, "pal", "computation"),
        (WORDS, {}, "vote", "several steps"),
        (WORDS, {"budget": Budget(max_calls=2)}, "cot", "too small for vote"),
        ("Plan three days in Rome for under 400 euros", {}, "tree", "search"),
        ("Design a rate limiter for our API", {}, "tree", "steps"),
        ("What does 'ort' mean?", {"tools": [lookup]}, "react", "tools"),
        (CHOICE, {}, "debate", "contested"),
        ("Why?", {"algorithm": "bfs"}, "tree", "settings"),
    ],
)
async def test_auto_is_the_default_and_records_why(problem, options, technique, why):
    result = await solve(problem, **options)
    assert result.technique == technique
    assert why in result.details["auto"]


@pytest.mark.parametrize("effort", ["low", "medium", "high"])
async def test_a_look_up_takes_one_call(effort):
    assert (await solve("Who wrote Middlemarch?", effort=effort)).usage.calls == 1


@pytest.mark.parametrize("problem", [WORDS, CHOICE, "Plan three days in Rome"])
async def test_more_effort_spends_more(problem):
    low, medium, high = [await solve(problem, effort=e) for e in ("low", "medium", "high")]
    assert low.usage.calls < medium.usage.calls < high.usage.calls


@pytest.mark.parametrize(("calls", "technique"), [(2, "cot"), (3, "vote")])
async def test_a_small_models_short_vote_needs_only_three_calls(calls, technique):
    model = Scripted(helpful, small=True)
    result = await mullover.solve(WORDS, models=model, budget=Budget(max_calls=calls))
    assert result.technique == technique
