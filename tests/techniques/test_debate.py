import itertools
import re

import pytest

import mullover
from mullover import Budget
from mullover.techniques.debate.argumentation import ArgumentGraph
from mullover.techniques.debate.wording import alike, same_option
from tests.support.scripted import Scripted, asked_for, in_turn, prompt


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


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Postgres", "We should go with Postgres.", True),
        ("Use the monolith", "A monolith is the best choice", True),
        ("1,000", "1000", True),
        ("3.1", "3.10", False),
        ("Use Postgres", "Do not use Postgres", False),
        ("Use C", "Use C++", False),
        ("Move the billing service to Go", "Move the billing service to Go next year", False),
    ],
)
def test_options_are_the_same_but_for_words_of_choosing(first, second, same):
    assert same_option(first, second) is same


PROBLEM = "Rent or buy? We move abroad in two years. The kitchen is painted green. Rent is 900."
FIRST = "Ask for a break clause."
RULING = "Rent, since you leave in two years."


def post(target, argument, evidence="", stance="support"):
    return {"target": target, "stance": stance, "argument": argument, "evidence": evidence}


CASES = {
    1: [post(1, "Prices rise.", "6 * 7 = 42")],
    2: [post(2, "Two years is a short stay.", "move abroad in two years")],
}


def debaters(options=("Buy", "Rent"), cases=CASES, later=(), review=None, rulings=None, others=()):
    ruling = in_turn(*rulings or [f"Chosen: 2\n\n{RULING}"])

    def script(request):
        keys, text = asked_for(request), prompt(request)
        if "options" in keys:
            return {"options": options, "others": others}
        if "posts" in keys:
            side = int(re.search(r"advocate of option (\d+)", text)[1])
            return {"posts": later if "Now test" in text else cases.get(side, [])}
        if "Advise them as an expert" in text:
            return FIRST
        return {"best": 2} | (review or {}) if "best" in keys else ruling(request)

    return Scripted(script)


async def debate(model, **options):
    return await mullover.solve(PROBLEM, models=model, technique="debate", **options)


async def test_the_answer_is_the_ruling_and_the_debate_is_in_the_details():
    lost = post(2, "Rent is money lost.", stance="refute")
    false_sum = post(2, "It is dear.", "24 * 900 = 50000", "refute")
    result = await debate(model := debaters(later=[lost, false_sum, {"target": 99}]))

    assert (result.answer, result.final, result.usage.calls) == (RULING, "Rent", 8)
    assert list(result.details["positions"]) == ["Rent", "Buy"]
    assert result.details["supporters"] == ["Two years is a short stay."]
    assert result.details["objections"] == ["Rent is money lost."]
    assert result.details["margin"] > 0
    assert [item.text for item in result.evidence] == ["move abroad in two years"]
    assert "24 * 900 = 50000 is wrong: it is 21600" in prompt(model.requests[-1])
    assert (await mullover.replay(result.run_id)).answer == RULING


@pytest.mark.parametrize(("named", "advocates"), [(0, 3), (2, 3), (3, 4), (14, 15)])
async def test_each_named_option_has_an_advocate_and_so_has_one_more(named, advocates):
    options, others = [f"Flat {n}" for n in range(named)], ["Boat", "Tent", "Van", "Hotel"]
    result = await debate(model := debaters(options, others=others), options=["debate.rounds=0"])
    asked = re.findall(r"advocate of option \d+: (.*)", "\n".join(map(prompt, model.requests)))
    assert asked == [*options, *others][:advocates]
    assert set(result.details["positions"]) == set(asked)


async def test_the_judge_has_a_plain_answer_to_beat_which_no_advocate_sees():
    await debate(model := debaters())
    assert [FIRST in prompt(request) for request in model.requests] == [False] * 6 + [True] * 2
    assert "The options" not in prompt(model.requests[5])


async def test_a_position_never_beats_its_own_paraphrase():
    cases = CASES | {3: [post(3, "No deposit is needed."), post(2, "Leases end.", stance="refute")]}
    review = {"repeats": [{"number": 2, "same_as": 3}, {"number": 3, "same_as": 2}], "best": 3}
    options = ("Buy", "Rent", "Go with rent.", "Take a lease")
    result = await debate(debaters(options, cases, review=review, rulings=["Lease.\nChosen: 3"]))
    assert (result.final, list(result.details["positions"])) == ("Rent", ["Rent", "Buy"])
    assert "No deposit is needed." in result.details["supporters"]


@pytest.mark.parametrize(
    ("quote", "bears", "counts"),
    [
        ("move abroad in two years", True, True),
        ("The kitchen is painted green", False, False),
        ("900 / 31 = 29", True, True),
        ("900 / 31 = 25", True, False),
        ("we leave the country soon", True, False),
    ],
)
async def test_evidence_counts_only_if_it_is_real_and_bears_on_the_claim(quote, bears, counts):
    cases = CASES | {2: [post(2, "The stay is short, whatever the kitchen.", quote)]}
    review = {"arguments": [{"number": 4, "evidence_bears": bears, "weight": "material"}]}
    result = await debate(debaters(cases=cases, review=review))
    [argument] = (thought for thought in result.thoughts if thought.text.startswith("The stay"))
    assert (argument.score > 0.5, bool(result.evidence)) == (counts, counts)


async def test_an_argument_that_the_judge_finds_wrong_no_longer_stands():
    later = [post(2, "Rent doubles each year.", stance="refute")]
    review = {"arguments": [{"number": 5, "weight": "wrong"}]}
    assert (await debate(debaters(later=later))).details["objections"]
    assert not (await debate(debaters(later=later, review=review))).details["objections"]


async def test_a_repeated_argument_gains_no_weight_and_ends_the_debate():
    plain = await debate(debaters())
    repeated = await debate(debaters(later=[post(1, "prices rise")]), options=["debate.rounds=9"])
    assert repeated.details["positions"] == plain.details["positions"]
    assert repeated.usage.calls == plain.usage.calls


async def test_the_winner_is_the_option_that_the_ruling_recommends():
    result = await debate(debaters(rulings=["Buy.", "Buy after all.\n\n**Chosen: 1**"]))
    assert (result.answer, result.final) == ("Buy after all.", "Buy")
    positions = result.details["positions"]
    assert next(iter(positions)) == max(positions, key=positions.get) == "Buy"


@pytest.mark.parametrize(
    "ruling", ["## Chosen: 1\nBuy it.", "Chosen: 1. Buy it.", "**Chosen:** Buy\n\nBuy it."]
)
async def test_the_choice_is_read_in_any_usual_form_and_none_of_the_ruling_is_lost(ruling):
    result = await debate(debaters(rulings=[ruling]))
    assert (result.answer, result.final, result.usage.calls) == ("Buy it.", "Buy", 8)


async def test_a_ruling_that_marks_no_option_is_kept_and_has_no_final():
    result = await debate(debaters(rulings=["As 12 * 900 = 9400, buy."]))
    assert (result.answer, result.final) == ("As 12 * 900 = 9400, buy.", None)
    assert any("it is 10800" in warning for warning in result.warnings)


async def test_a_ruling_against_far_stronger_arguments_is_pointed_out():
    cases = {1: [post(1, f"Reason {n}.", "Rent is 900") for n in range(4)]}
    decisive = [{"number": n, "weight": "decisive"} for n in range(3, 7)]
    result = await debate(debaters(cases=cases, review={"arguments": decisive}))
    assert (result.final, result.details["margin"] < 0) == ("Rent", True)
    assert "The judge ruled against the best argued position: Buy" in result.warnings


async def test_a_wrong_sum_in_the_ruling_goes_back_to_the_judge():
    rulings = [f"Rent: 24 * 900 = {total}.\nChosen: 2" for total in (20000, 21600)]
    assert (await debate(debaters(rulings=rulings))).answer == "Rent: 24 * 900 = 21600."


@pytest.mark.parametrize("calls", range(1, 7))
async def test_the_ruling_is_written_however_short_the_budget(calls):
    model = debaters(rulings=[RULING] if calls == 1 else None)
    result = await debate(model, budget=Budget(max_calls=calls))
    assert (result.answer, result.usage.calls, result.stop_reason) == (RULING, calls, "budget")


async def test_without_a_usable_ruling_code_writes_one_for_the_judges_choice():
    result = await debate(debaters(review={"best": 1}, rulings=["Chosen: 1"]))
    assert result.answer.startswith("Buy\n\nWhy:\n- Prices rise.\n\nNot chosen: Rent")
    assert result.final == "Buy"


async def test_with_a_small_model_the_strongest_position_wins_and_code_writes_the_ruling():
    script = in_turn(
        {"options": ["Buy", "Rent", "We should rent"]},
        {"argument": "Prices rise.", "evidence": "The kitchen is painted green"},
        {"argument": "Moving soon favours it.", "evidence": "We move abroad in two years"},
        {"argument": "Rent is money lost."},
        {"argument": "Selling has fees."},
    )
    result = await debate(Scripted(script, small=True))
    assert (result.final, result.usage.calls) == ("Rent", 5)
    assert result.answer.splitlines() == [
        *("Rent", "", "Why:", "- Moving soon favours it.", ""),
        *("What speaks against it:", "- Rent is money lost.", ""),
        *("Not chosen: Buy", "- For it: Prices rise.", "- Against it: Selling has fees.", ""),
        "Before you act, check this, as the decision changes if it is wrong:",
        "- Moving soon favours it.",
    ]
