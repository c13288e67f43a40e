"""The questions for a small model, which only continues code."""

import pytest

import mullover
from mullover import Budget
from tests.support.bugs import FILES, WRONG, engineer
from tests.support.projects import PYTEST, write
from tests.support.scripted import Scripted, in_turn, prompt


async def debug(root, script, check=PYTEST, mutations=0, **options):
    model = Scripted(script, small=True, prefill=True)
    options |= {"technique": "repair", "options": {"tree.slips": mutations}}
    result = await mullover.solve("too high", models=model, repo=root, check=check, **options)
    return result, model


async def test_the_suspects_take_turns_and_the_cause_is_put_in_words_last(tmp_path):
    def script(request):
        if "def " not in request.prefill:
            return " took a quarter"
        right = "def tax" in request.prefill and request.temperature
        return "return cents // 5\n\nprint('and on it rambles')" if right else "return 7"

    result, model = await debug(write(tmp_path, FILES), script, repeat=1)

    assert result.verification == "verified"
    assert [line for line in result.patch.split("\n") if line.startswith("+ ")] == [
        "+    return cents // 5"
    ]
    assert "The old code took a quarter." in result.answer
    assert not any(request.json_schema for request in model.requests)


async def test_a_reply_that_changes_nothing_or_does_not_parse_costs_no_check(tmp_path):
    files = {"f.py": "def f():\n    return 1\n", "test_f.py": "from f import f\nassert f() == 2\n"}
    script = in_turn("return 1", "return 1  # checked", "return (")
    budget = Budget(max_calls=4)
    result, _ = await debug(write(tmp_path, files), script, "python3 test_f.py", budget=budget)
    assert (result.usage.calls, result.patch, len(result.checks)) == (4, None, 1)
    assert not [thought for thought in result.thoughts if "verdict" in thought.data]


def stumped(request):
    return "return 7" if "def " in request.prefill else " took a quarter"


async def test_a_try_has_the_docstring_once_and_only_the_crux_of_the_failure(tmp_path):
    _, model = await debug(write(tmp_path, FILES), stumped, budget=Budget(max_calls=7), repeat=1)

    of_tax = [r for r in model.requests if "def tax" in r.prefill]
    assert {(prompt(r) + r.prefill).count("A fifth of the amount") for r in of_tax} == {1}
    assert "assert total(100) == 120\nassert 125 == 120" in prompt(model.requests[0])
    assert "test_prices.py" not in prompt(model.requests[0])


async def test_after_one_failed_try_a_mutation_fixes_it_for_no_tokens(tmp_path):
    result, model = await debug(write(tmp_path, FILES), stumped, mutations=100, repeat=1)

    assert result.verification == "verified"
    assert "+    return cents // 5\n" in result.patch
    assert [request.prefill[:3] for request in model.requests] == ["```", "The"]
    assert result.details["slips"] > 1
    assert len([thought for thought in result.thoughts if "verdict" in thought.data]) == 2
    assert any("No model chose this patch" in warning for warning in result.warnings)
    assert await mullover.replay(result.run_id) == result


@pytest.mark.parametrize(("mutations", "seconds", "tried"), [(3, 1000, "3"), (100, 1e-9, "2")])
async def test_small_edits_end_at_their_count_or_time_and_the_model_goes_on(
    tmp_path, monkeypatch, mutations, seconds, tried
):
    monkeypatch.setattr("mullover.repair.mutation._CHECK_SECONDS", seconds)
    files = {"f.py": "def f(a, b):\n    return a + b * 2\n"}
    files["test_f.py"] = "from f import f\nassert f(1, 2) == 'x'\n"
    events, script = [], in_turn("return 1", "return 'x'")
    result, _ = await debug(
        write(tmp_path, files), script, "python3 test_f.py", mutations, on_event=events.append
    )
    assert (result.verification, "slips" in result.details) == ("verified", False)
    assert f"Tried {tried} small edits, and none passed." in [event.text for event in events]


async def test_a_strong_model_is_not_passed_over_for_small_edits(tmp_path):
    model, root = Scripted(engineer(lambda _: WRONG)), write(tmp_path, FILES)
    options = {"check": PYTEST, "repeat": 1, "budget": Budget(max_calls=2)}
    result = await mullover.solve("too high", models=model, repo=root, **options)
    assert result.verification == "failed"
