"""An equation that only looks wrong costs no call, no warning and no vote."""

import itertools

import pytest

import mullover
from mullover.domains.math.arithmetic import mistakes
from tests.support.scripted import Scripted, in_turn

RIGHT = [
    ("What does it print?", "In C, 7 / 2 = 3", "3"),
    ("What is the product?", "mod 7: 3 * 5 = 1", "1"),
    ("How big are two copies?", "900 * 2 = 1.8 TB", "1.8"),
]
each_size = pytest.mark.parametrize("small", [False, True], ids=["strong", "small"])


@each_size
@pytest.mark.parametrize(("problem", "working", "value"), RIGHT)
async def test_a_right_chain_stands_as_it_is(problem, working, value, small):
    model = Scripted(in_turn(f"{working}\nAnswer: {value}"), small=small)
    result = await mullover.solve(problem, models=model, technique="cot")
    assert (result.final, result.usage.calls) == (value, 1)
    assert (result.details["arithmetic"], result.warnings) == ([], ())


@each_size
@pytest.mark.parametrize(
    ("problem", "working", "value"),
    # No list knows every notation, so the vote must also hold against a false alarm.
    [*RIGHT, ("What is the sum of these nimbers?", "5 + 3 = 6", "6")],
)
async def test_one_wrong_vote_never_beats_the_right_ones(problem, working, value, small):
    model = Scripted(in_turn("Answer: 15", f"{working}\nAnswer: {value}"), small=small)
    result = await mullover.solve(problem, models=model, technique="vote")
    assert (result.final, result.details["votes"]["15"]) == (value, 1)
    assert result.details["confidence"] >= 0.95


async def test_a_safe_lead_among_undoubted_votes_does_not_stop_an_open_count():
    replies = itertools.chain(
        ["5 + 3 = 6\nAnswer: 6"] * 4, ["Answer: 15"] * 4, itertools.repeat("5 + 3 = 6\nAnswer: 6")
    )
    model = Scripted(lambda _: next(replies), small=True)
    result = await mullover.solve("Sum?", models=model, options=["vote.of=cot", "cot.repairs=0"])
    assert (result.final, result.details["votes"]["15"]) == ("6", 4)


@each_size
async def test_only_a_small_models_plain_arithmetic_is_recomputed(small):
    model = Scripted(in_turn("17 * 23 = 381\nAnswer: 381"), small=small)
    result = await mullover.solve("What is it?", models=model, technique="cot")
    warned = ("In the answer, 17 * 23 = 381 is wrong: it is 391.",)
    assert (result.usage.calls, result.warnings) == ((2, warned) if small else (1, ()))


@pytest.mark.parametrize(
    ("problem", "working"),
    [
        ("What is 7 / 2 in Java?", "7 / 2 = 3"),
        ("", "With integer division, 9 / 4 = 2"),
        ("Work modulo 12.", "9 + 5 = 2"),
        ("", "In GF(2), 1 + 1 = 0"),
        ("Add these in binary.", "101 + 11 = 1000"),
        ("", "In base 8, 7 + 1 = 10"),
        ("", "A uint8 gives 255 + 1 = 0"),
        ("", "자바에서 7 / 2 = 3"),
        ("C언어에서 몫은?", "7 / 2 = 3"),
        ("", "512 * 4 = 2 GiB"),
        ("", "45 * 2 = 1.5 hours"),
        ("", "250 * 6 = 1.5kg"),
        ("", "2 * 3 = 600 cents"),
        ("", "100 * 2 = 3.3 minutes"),
    ],
)
def test_other_rules_and_changes_of_unit_are_no_mistakes(problem, working):
    assert mistakes(working, problem) == []


@pytest.mark.parametrize(
    ("problem", "working"),
    [
        ("Company C has a base salary and a second floor.", "7 / 2 = 3"),
        ("In Canada, a python eats 12 eggs a day.", "12 * 100 = 120 eggs"),
        ("", "900 * 2 = 1.6 TB"),
        ("", "45 * 2 = 80 minutes"),
    ],
)
def test_plain_mistakes_are_still_found(problem, working):
    assert len(mistakes(working, problem)) == 1
