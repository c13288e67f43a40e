import itertools

import pytest

import mullover
from mullover.techniques.debate.argumentation import ArgumentGraph, alike
from tests.support.scripted import Scripted, asked_for


def edges(text):
    return frozenset(tuple(edge.split(">")) for edge in text.split())


@pytest.mark.parametrize(
    ("base", "attacks", "supports", "expected"),
    [
        (
            {"a": 0.5, "b": 0.2, "c": 0.85, "d": 0.65, "e": 0.4, "f": 1},
            "c>a e>b f>c",
            "b>a d>a e>c",
            {"a": 0.519, "b": 0.172, "c": 0.625},
        ),
        (
            {"buy": 0.5, "sell": 0.5, "1": 0.8, "2": 0.7, "3": 0.3, "4": 0.9, "5": 0.9},
            "buy>sell sell>buy 2>1 3>2 4>3 5>1",
            "1>sell 2>buy 4>2 5>buy",
            {"buy": 0.821, "sell": 0.363},
        ),
    ],
    ids=["QDT 4.1", "Uncertainpy stocks"],
)
def test_the_published_examples(base, attacks, supports, expected):
    strengths = ArgumentGraph(base, edges(attacks), edges(supports)).strengths()
    assert {name: strengths[name] for name in expected} == pytest.approx(expected, abs=0.002)


def test_a_cycle_ends_in_balance():
    names = "abcdefghi"
    graph = ArgumentGraph(dict.fromkeys(names, 1), frozenset(itertools.permutations(names, 2)))
    [strength] = {round(value, 4) for value in graph.strengths().values()}
    assert strength == pytest.approx(1 / (1 + (8 * strength) ** 2), abs=0.001)


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("postgres is much cheaper to run than Oracle!", True),
        ("Postgres is much, much cheaper to run than Oracle", True),
        ("Postgres is not much cheaper to run than Oracle", False),
        ("Postgres is much cheaper to run than MySQL", False),
        ("Oracle is much cheaper to run than Postgres", False),
    ],
)
def test_only_the_same_point_is_a_duplicate(other, same):
    assert alike("Postgres is much cheaper to run than Oracle", other) is same


async def debate(openings, posts, **options):
    openings, posts = iter(openings), iter(posts)

    def script(request):
        if "position" in asked_for(request):
            return dict(zip(("position", "argument", "evidence"), next(openings), strict=True))
        return {"posts": next(posts, [])}

    problem = "Rent or buy? We move abroad in two years."
    return await mullover.solve(problem, models=Scripted(script), technique="debate", **options)


OPENINGS = [
    ("Buy", "Prices rise.", "6 * 7 = 42"),
    ("buy.", "Prices rise!", ""),
    ("Rent", "The stay is short.", "move abroad in two years"),
]


async def test_checked_evidence_beats_a_head_count_and_standing_objections_are_named():
    against_rent = {"target": 3, "stance": "refute", "argument": "Rent is money lost."}
    false_sum = against_rent | {"argument": "It is dear.", "evidence": "24 * 900 = 50000"}
    result = await debate(OPENINGS, [[against_rent, false_sum, {"target": 99}]])

    assert result.final == "Rent"
    assert result.details["supporters"] == result.details["pivots"] == ["The stay is short."]
    assert result.details["objections"] == ["Rent is money lost."]
    assert "Objections still standing:\n- Rent is money lost." in result.answer
    assert result.details["margin"] > 0
    assert [item.text for item in result.evidence] == ["move abroad in two years"]


async def test_a_repeated_argument_gains_no_weight_and_ends_the_debate():
    again = {"target": 1, "stance": "support", "argument": "prices rise"}
    plain, repeated = await debate(OPENINGS, []), await debate(OPENINGS, [[again] * 3] * 9)
    assert repeated.details["positions"] == plain.details["positions"]
    assert repeated.usage.calls == 2 * 3
