"""The questions for a small model, which only continues code."""

import mullover
from mullover import Budget
from tests.support.bugs import FILES
from tests.support.projects import PYTEST, write
from tests.support.scripted import Scripted, in_turn


async def debug(root, script, check=PYTEST, **options):
    model = Scripted(script, small=True, prefill=True)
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
