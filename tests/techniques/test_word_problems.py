"""How a small model is taken through a word problem."""

import pytest

import mullover
from mullover import ModelReply
from mullover.domains.math.arithmetic import up_to_first_mistake
from mullover.domains.math.word_problems import doubts, is_word_problem, result_of
from tests.support.scripted import Scripted, in_turn

PENS = "Each of 17 boxes holds 23 pens, and 11 are lost. How many pens are left?"
CHAIN = "There are 17 * 23 = 391 pens.\nSo 391 - 11 = 380 are left.\nThe answer is: 380"
FORGETFUL = "There are 17 * 23 = 391 pens.\nThe answer is: 391"
SHORT_VOTE = {"vote.of": "cot+pal", "vote.samples": 3, "vote.confidence": 0.85, "pal.repairs": 0}


async def solve(chains, programs=None, **options):
    def script(request):
        return (programs if "def solution" in request.prefill else chains)(request)

    model = Scripted(script, small=True, prefill=True)
    return await mullover.solve(PENS, models=model, **options), model.requests


async def vote(chains, programs):
    return await solve(chains, programs, technique="vote", options=SHORT_VOTE)


async def test_auto_sends_what_cot_does():
    result, requests = await solve(in_turn(CHAIN))
    assert (result.final, result.technique, len(requests)) == ("380", "cot", 1)
    assert requests == (await solve(in_turn(CHAIN), technique="cot"))[1]


async def test_high_effort_votes_among_chains_and_programs():
    result, requests = await solve(lambda _: CHAIN, lambda _: "return 17 * 23 - 11", effort="high")
    assert result.details["votes"] == {"380": 6}
    assert sum("def solution" in request.prefill for request in requests) == 3


async def test_a_chain_and_a_program_that_agree_settle_it():
    result, requests = await vote(in_turn(CHAIN), in_turn("return 17 * 23 - 11"))
    assert (result.final, result.details["votes"], len(requests)) == ("380", {"380": 2}, 2)
    assert await mullover.replay(result.run_id) == result


async def test_a_doubt_draws_another_sample_and_overrules_no_majority():
    result, _ = await vote(in_turn(FORGETFUL, CHAIN), in_turn("return 17 * 23  # 11 are lost"))
    assert (result.final, result.details["votes"]) == ("391", {"391": 2, "380": 1})


async def test_a_doubt_breaks_a_tie():
    result, _ = await vote(in_turn(FORGETFUL, CHAIN), in_turn("return 17 * 23 + 11"))
    assert (result.final, result.details["votes"]) == ("402", {"391": 1, "402": 1, "380": 1})


async def test_a_sample_that_runs_on_is_not_given_more_tokens():
    endless = ModelReply(text="So 1, so 1", cut_off=True)
    result, requests = await vote(in_turn(endless), in_turn("print(17 * 23 - 11)"))
    assert (result.final, {request.max_tokens for request in requests}) == ("380", {320})


async def test_a_higher_token_limit_is_the_last_resort():
    def long_winded(request):
        return CHAIN if request.max_tokens > 320 else ModelReply(text="So", cut_off=True)

    result, requests = await vote(long_winded, long_winded)
    assert (result.final, len(requests)) == ("380", 5)


async def test_a_chain_goes_on_from_its_corrected_mistake():
    wrong = "There are 17 * 23 = 381 pens.\nSo 381 - 11 = 370 are left.\nThe answer is: 370"
    result, requests = await solve(in_turn(wrong, CHAIN.partition("391")[2]), technique="cot")
    assert requests[1].prefill == "There are 17 * 23 = 391"
    assert (result.answer, result.final) == (CHAIN, "380")


@pytest.mark.parametrize(
    ("text", "sound"),
    [
        ("2 + 2 = 4, and $4 * 3 = $13.00 in all. 1 + 1 = 3", "2 + 2 = 4, and $4 * 3 = $12"),
        ("First\n10 / 3 = 4 each", "First\n10 / 3 = 3.3333"),
        ("2 + 3 = 10 / 2 = 5", None),
        (CHAIN, None),
    ],
)
def test_only_a_wrong_result_is_corrected(text, sound):
    assert up_to_first_mistake(text) == sound


@pytest.mark.parametrize(
    ("problem", "working", "answer", "expected"),
    [
        (PENS, CHAIN, "380", []),
        (PENS, FORGETFUL, "391", ["it never uses 11"]),
        (PENS, "11 - 17 * 23", "-380", ["it comes to less than nothing"]),
        (PENS, "17 * 23 / 11", "35.5", ["it counts a part of a thing"]),
        (PENS, CHAIN, "None", ["its answer is not a number"]),
        ("A 9 km walk at 2 km/h takes how many hours?", "9 / 2", "4.5", []),
        ("What is the price of $1,200 less 15%, plus 1/4?", "1200 * 0.85 * 1.25", "1275", []),
    ],
)
def test_doubts(problem, working, answer, expected):
    assert doubts(problem, working, answer) == expected


@pytest.mark.parametrize(
    ("solution", "result"),
    [
        (CHAIN, "380"),
        ("So 3 * 4 = 12.\nIn 3 days she pays $1,200.50 in all.", "1,200.50"),
        ("Answer: She has 7 left", "7"),
        ("There is no telling.", None),
    ],
)
def test_results(solution, result):
    assert result_of(solution) == result


def test_a_question_of_fact_is_no_word_problem():
    assert is_word_problem(PENS)
    assert not is_word_problem("How many moons has Mars?")
    assert not is_word_problem("Who led the UK from 1979 to 1990?")
