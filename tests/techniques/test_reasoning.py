"""cot, vote, pal and refine, and techniques inside each other."""

import itertools

import pytest

import mullover
from mullover import Budget, ConfigError
from mullover.experimental import Pal, Refine, Tree, Vote
from tests.support.experts import helpful
from tests.support.pacing import Paced
from tests.support.scripted import Scripted, asked_for, in_turn, prompt


async def solve(technique, script, **options):
    model = script if isinstance(script, Scripted) else Scripted(script)
    return await mullover.solve("How much?", models=model, technique=technique, **options), model


async def test_cot_flags_a_small_models_wrong_arithmetic_and_sends_it_back():
    wrong, right = (
        "17.35 * 24.82 = 430.71\nAnswer: 430.71",
        "17.35 * 24.82 = 430.63\nAnswer: 430.63",
    )
    fixed, model = await solve("cot", Scripted(in_turn(wrong, right), small=True))
    assert fixed.details["arithmetic"] == ["17.35 * 24.82 = 430.71 is wrong: it is 430.627"]
    assert "430.627" in model.requests[1].messages[-1].content
    assert (fixed.final, fixed.warnings) == ("430.63", ())

    stubborn, _ = await solve("cot", Scripted(in_turn(wrong), small=True))
    assert "430.627" in stubborn.warnings[0]


async def test_cot_takes_a_persona_and_a_step_count_and_notes_gaps():
    chain = "## Analyze\n..\n**Plan:** ..\nWork\n1. 2 + 2 = 4\nConclude\nAnswer: 5"
    result, model = await solve(
        "cot", in_turn(chain), options=["cot.persona=an actuary", "cot.steps=3"]
    )
    assert "an actuary" in prompt(model.requests[0])
    assert result.details["gaps"] == [
        "there is no 'Check'",
        "it has 1 numbered steps of 3",
        "the answer 5 appears nowhere in the working",
    ]


@pytest.mark.parametrize(
    ("answers", "rounds", "votes"),
    [
        ("1111", [4], {"1": 4}),
        ("2111111", [4, 3], {"1": 6, "2": 1}),
        ("2111211111", [4, 3, 3], {"1": 8, "2": 2}),
    ],
)
async def test_vote_stops_once_the_lead_is_safe_and_draws_no_more_than_it_needs(
    answers, rounds, votes
):
    replies = iter(answers)
    result, model = await solve("vote", Paced(script=lambda request: f"Answer: {next(replies)}"))
    assert (model.rounds, result.details["votes"], result.final) == (rounds, votes, "1")


async def test_vote_counts_equivalent_answers_as_one():
    script = in_turn("Answer: 1,000", "Answer: 1000.0", "The answer is $1000.", r"\boxed{1000}")
    assert (await solve("vote", script))[0].details["votes"] == {"1000": 4}


async def test_vote_counts_answers_and_not_similar_texts():
    endings = itertools.cycle([381, 391, 381, 391, 391])
    result, _ = await solve(
        "vote",
        lambda request: f"Multiply the tens and the units, add them up: {next(endings)}",
        options={"vote.samples": 5},
    )
    assert (result.details["votes"], result.answer[-3:]) == ({"391": 3, "381": 2}, "391")


async def test_a_vote_that_runs_out_of_budget_gives_the_leader():
    result, _ = await solve("vote", in_turn("Answer: 2", "Answer: 1"), budget=Budget(max_calls=3))
    assert (result.final, result.stop_reason) == ("1", "budget")


@pytest.mark.parametrize(
    ("program", "final"),
    [
        ("print('Error: none. Traceback: none')\nprint(391)", "391"),
        ("print('Error')", "Error"),
        ("import logging\nprint('x = 3, y = 4')\nlogging.warning('done')", "x = 3, y = 4"),
        ("a = 10000 * (1 + 0.07 / 12) ** 60\nprint(f'The amount is ${a:,.2f}')", "$14,176.25"),
        ("from fractions import Fraction\nFraction(1, 3) * 2", "2/3"),
        ("answer = '한글'", "한글"),
    ],
)
async def test_pal_answers_with_what_the_program_computed(program, final):
    model = Scripted(in_turn(f"It is 7.\n```python\n{program}\n```"), small=True)
    result, _ = await solve("pal", model)
    assert (result.final, result.usage.calls) == (final, 1)
    assert result.evidence[0].source == program


async def test_a_program_that_explains_its_result_costs_no_further_call():
    program = "n = 17 * 23\nprint(f'17 boxes of 23 pens hold {n} pens in all.')\nprint(n)"
    result, model = await solve("pal", in_turn(program))
    assert "explain the result" in prompt(model.requests[0])
    assert result.answer == "17 boxes of 23 pens hold 391 pens in all.\n391"
    assert (result.final, result.usage.calls) == ("391", 1)


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("The 17 boxes hold 1,391 pens, so each holds 81.", True),
        ("It comes to 1381.", False),
        ("The program says 1391, but it is wrong.\nAnswer: 1381", False),
        ("```python\nprint(1391)\n```", False),
    ],
)
async def test_a_bare_value_is_explained_in_words_that_agree_with_it(words, kept):
    result, _ = await solve("pal", in_turn("print(1000 + 17 * 23)", words), sandbox="monty")
    assert (result.answer, result.final) == (f"{words}\n\n1391" if kept else "1391", "1391")
    assert (result.usage.calls, bool(result.warnings), len(result.evidence)) == (2, not kept, 1)


async def test_a_value_stands_without_words_if_the_budget_is_spent():
    result, _ = await solve("pal", in_turn("print(6)"), budget=Budget(max_calls=1))
    assert (result.answer, result.final, result.stop_reason) == ("6", "6", "finished")


async def test_pal_repairs_from_the_traceback_a_bounded_number_of_times():
    result, model = await solve("pal", in_turn("print(5)\n1 / 0", "print(6)"))
    assert "ZeroDivisionError" in model.requests[1].messages[-1].content
    assert result.final == "6"
    result, _ = await solve("pal", in_turn("print(5)\nraise SystemExit(1)"))
    assert (result.answer, result.usage.calls) == (None, 3)


@pytest.mark.parametrize("sandbox", ["auto", "monty"])
async def test_a_program_cannot_touch_the_users_files(tmp_path, sandbox):
    (secret := tmp_path / "secret").write_text("hunter2")
    script = in_turn(f"print(open({str(secret)!r}).read())", "print(sum(range(5)))")
    result, model = await solve("pal", script, sandbox=sandbox)
    assert result.final == "10"
    assert "hunter2" not in prompt(model.requests[1])


def critic(*marks):
    drafts, marks = itertools.count(1), iter(marks)

    def script(request):
        if "findings" not in asked_for(request):
            return f"Draft {next(drafts)}"
        score, severity = next(marks)
        finding = {
            "criterion": "tone",
            "problem": "Curt.",
            "fix": "Add thanks.",
            "severity": severity,
        }
        return {"findings": [finding], "score": score}

    return script


async def test_refine_keeps_the_best_draft_and_says_whether_it_converged():
    result, model = await solve(
        "refine", critic((5, "major"), (8, "major"), (8, "major"), (3, "major"))
    )
    assert (result.answer, result.details["converged"]) == ("Draft 2", False)
    assert "Add thanks." in prompt(model.requests[2])

    script = critic((5, "critical"), (5, "minor"))
    result, model = await solve("refine", script, options={"refine.criteria": "wit, rhyme"})
    assert (result.answer, result.details["converged"], result.usage.calls) == ("Draft 2", True, 4)
    assert "wit, rhyme" in prompt(model.requests[1])


@pytest.mark.parametrize("how", [{"technique": Vote(of=Pal())}, {"options": ["vote.of=pal"]}])
async def test_voting_over_pal(how):
    result = await mullover.solve("How much?", models=Scripted(helpful), **how)
    assert (result.technique, result.details["votes"]) == ("vote", {"391": 4})
    assert [thought.kind for thought in result.thoughts].count("program") == result.usage.calls == 4


async def test_refining_a_trees_result():
    async def by_hand(ctx, problem):
        return await Refine()(ctx, await Tree(n_generate=1)(ctx, problem))

    for technique in (Refine(of=Tree(n_generate=1)), by_hand):
        result, model = await solve(technique, helpful)
        assert result.answer.startswith("## Facts")
        assert result.answer in prompt(model.requests[-1])
        assert result.details["converged"]
        assert await mullover.replay(result.run_id, technique=technique) == result
    with pytest.raises(ConfigError, match="pass `technique` again"):
        await mullover.replay(result.run_id)


async def test_react_as_the_way_a_node_is_expanded():
    result, _ = await solve("tree", helpful, options={"tree.expand": "react"}, n_generate=2)
    assert result.answer == "## Facts\n\n391\n\n## Sums\n\n391\n\n## Solution\n\n391"
    assert [thought.action for thought in result.thoughts].count("think") == 3 * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["vote.of=vote"], "without end"),
        (["vote.of=refine", "refine.of=vote"], "without end"),
        (["vote.of=pall"], "Did you mean 'pal'"),
        (["vote.sample=3"], "Did you mean 'vote.samples'"),
        (["vote.samples=many"], "-o vote.samples: .*integer"),
        (["vote"], "KEY=VALUE"),
    ],
)
async def test_a_wrong_setting_names_its_cure(options, message):
    with pytest.raises(ConfigError, match=message):
        await solve("vote", helpful, options=options)
