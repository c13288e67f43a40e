"""react, think and delegate: the techniques that use tools."""

import asyncio
import functools
import json
import sys
from pathlib import Path

import psutil
import pytest

import mullover
from mullover import Budget, ConfigError
from mullover.config import user_file
from mullover.report import terminal
from mullover.report.findings import Findings
from tests.support.bugs import FILES, WRONG, edit
from tests.support.pacing import Paced
from tests.support.projects import contents, write
from tests.support.scripted import Scripted, asked_for, in_turn, prompt

CHECK = {"check": "python3 -S check.py", "repeat": 1}
PROJECT = FILES | {"check.py": "from prices import *\nassert total(100) == 120\n"}


def call(tool, **arguments):
    return {"thought": f"Use {tool}.", "actions": [{"tool": tool, "arguments": arguments}]}


async def react(*replies, **options):
    model = Scripted(in_turn(*replies, call("finish", answer="Done")))
    result = await mullover.solve("How many?", models=model, technique="react", **options)
    return result, [t.data["observation"] for t in result.thoughts if t.kind == "action"]


def price(item: str, count: int = 1) -> dict:
    """The price of an item, in cents."""
    return {"cents": {"tea": 250}[item] * count}


async def test_react_calls_a_plain_function_and_an_error_is_an_observation():
    result, seen = await react(
        call("price", item="tea", count="3"),
        call("price", item="gold"),
        call("price", count=1),
        call("prize"),
        call("price", item="tea", count="3"),
        tools=[price],
    )
    assert seen[0] == '{"cents": 750}'
    for observation, part in zip(
        seen[1:], ("KeyError", "item: Missing", "no tool", "before"), strict=True
    ):
        assert observation.startswith("Error") or part == "before"
        assert part in observation
    assert result.answer == "Done"
    assert await mullover.replay(result.run_id) == result
    with pytest.raises(ConfigError, match="the tools price"):
        await mullover.resume(result.run_id, models=Scripted(None))


async def test_react_calls_a_real_mcp_server_which_ends_with_the_run(tmp_path):
    script = Path(__file__).parents[1] / "support" / "mcp_server.py"
    settings = f"""
        [mcp_servers.Depot]
        command = "{sys.executable}"
        args = ["{script}", "{tmp_path / "pid"}"]
        env = {{ SITE = "Leeds" }}
        [mcp_servers.broken]
        command = "no-such-program"
    """
    write(user_file().parent, {user_file().name: settings})
    result, seen = await react(call("Depot.stock", item="bolts"), call("Depot.stock", item="nuts"))

    assert (seen[0], seen[1][:6]) == ("731 in Leeds", "Error:")
    assert "'broken' did not start" in result.warnings[0]
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize(
    "reply",
    [
        'Action: price\nAction Input: {"item": "tea"}\nObservation: 9\nFinal Answer: 9',
        json.dumps(call("price", item="tea"))
        + "\nObservation: 9\n"
        + json.dumps(call("finish", answer="9")),
    ],
)
async def test_of_an_action_an_invented_observation_and_an_answer_only_the_action_runs(reply):
    result, seen = await react(reply, tools=[price])
    assert (seen, result.answer) == (['{"cents": 250}'], "Done")


async def test_at_its_step_limit_react_gives_a_best_effort_marked_so():
    result, _ = await react(
        call("think", thoughts="What: x"), "Answer: 7", options=["react.steps=1"]
    )
    assert (result.final, result.details["best_effort"]) == ("7", True)
    assert "best effort" in result.warnings[0]
    assert result.thoughts[1].data["think"]["completeness"] == 0.25


async def test_the_user_can_be_asked_only_where_there_is_one():
    question = call("ask_user", question="Which shop?")
    assert (await react(question, on_question=lambda text: f"{text} Ours."))[1] == [
        "Which shop? Ours."
    ]
    assert "no tool" in (await react(question))[1][0]


async def test_the_repositorys_tools_work_on_the_code_as_edited(tmp_path, monkeypatch):
    monkeypatch.setattr("mullover.localization.similarity._embedder", lambda: "None here.")
    root = write(tmp_path, PROJECT | {".env": "cents=hunter2"})
    result, seen = await react(
        call("read", path="."),
        call("grep", text="cents"),
        call("search", description="a fifth of an amount"),
        call("callers", name="tax"),
        call("check"),
        call("edit", **edit("// 4", "// 5")),
        call("read", path="tax"),
        call("python", code="import prices; print(prices.tax(100))"),
        call("check"),
        repo=root,
        **CHECK,
    )
    assert seen[0] == "check.py\nprices.py\ntest_prices.py"
    assert "prices.py:3: return cents // 4" in seen[1]
    assert seen[2].startswith("prices.py:\n1|def tax(cents):")
    assert seen[3] == "prices.py:7 in total: return cents + tax(cents)"
    assert (seen[4][:9], seen[7], seen[8]) == ("It fails.", "20", "It passes.")
    assert "cents // 5" in seen[6]
    assert "hunter2" not in "".join(seen)
    assert (result.verification, result.usage.calls) == ("verified", 10)


@pytest.mark.parametrize("tool", [lambda: 1, "price", [price, price]])
async def test_what_is_no_tool_is_refused_before_any_call(tool):
    with pytest.raises(ConfigError, match="tool"):
        await react(tools=tool)


async def test_think_stops_after_its_failed_attempts_with_nothing_changed_and_a_report(tmp_path):
    before = contents(write(tmp_path, PROJECT))

    def script(request):
        if "edits" in asked_for(request):
            return WRONG
        note = {"what": "Too high.", "unknown": "The legal rate.", "how": "Read it."}
        if "Observation:" in prompt(request):
            return note | {"learnt": "tax divides by 4."}
        return note | {
            "actions": call("read", path="tax")["actions"] + call("callers", name="tax")["actions"]
        }

    options = {"repo": tmp_path, "options": ["think.attempts=2"], **CHECK}
    result = await mullover.solve("Too high", models=(model := Scripted(script)), **options)

    assert (result.patch, result.verification, contents(tmp_path)) == (None, "failed", before)
    for part in ("2 failed attempts", "Correct the rate.", "tax divides by 4.", "The legal rate."):
        assert part in result.answer
    assert "return cents // 3" in prompt(model.requests[-1])
    assert [t.action for t in result.thoughts if t.kind == "action"] == ["read", "callers"]


async def test_think_can_split_off_a_question_and_tries_again_after_a_failed_verification():
    notes = in_turn(
        {"what": "x", "actions": call("split", question="6 * 7?")["actions"]}, {"what": "x"}
    )
    answers = in_turn(call("finish", answer="42"), "42 + 1 = 44", "42 + 1 = 43")

    def script(request):
        if "score" in (keys := asked_for(request)):
            return {"findings": [], "score": 2 if "= 44" in prompt(request) else 9}
        return (notes if "what" in keys else answers)(request)

    result = await mullover.solve(
        "One more than 6 * 7?", models=Scripted(script), technique="think"
    )
    assert (result.final, result.details["attempts"]) == ("43", 2)


def splitting(*parts, answer=lambda task: f"<{task}>"):
    def script(request):
        if "parts" in asked_for(request):
            return {"parts": list(parts)}
        return answer(request.messages[1].content.rpartition("\n")[2])

    return script


async def test_delegate_runs_independent_parts_at_once_and_dependent_ones_in_order():
    model = Paced(script=splitting({"task": "C", "needs": [2, 3]}, {"task": "A"}, {"task": "B"}))
    result = await mullover.solve("The secret whole", models=model, technique="delegate")

    assert model.rounds == [1, 2, 1, 1]
    _, a, b, c, whole = map(prompt, model.requests)
    assert "secret" not in a + b + c
    assert "<A>" not in b
    assert "<A>" in c
    assert "<B>" in c
    assert "<C>" in whole
    assert [part["result"] for part in result.details["parts"]] == ["<C>", "<A>", "<B>"]


async def test_a_part_that_fails_or_needs_one_that_did_is_reported_as_failed():
    parts = [{"task": "A"}, {"task": "B"}, {"task": "C", "needs": [2]}, {"task": "D", "needs": [3]}]
    model = Scripted(splitting(*parts, answer=lambda task: "" if task == "B" else "Fine."))
    result = await mullover.solve("Whole", models=model, technique="delegate")
    assert [part["failed"] for part in result.details["parts"]] == [False, True, True, True]
    assert prompt(model.requests[-1]).count("This part failed") == 3


@pytest.mark.parametrize(("calls", "made"), [(200, 1 + 4 + 16 + 4 + 1), (10, 10)])
async def test_depth_count_and_budget_hold_against_a_model_that_always_delegates(calls, made):
    model = Scripted(splitting(*[{"task": "More", "split": True}] * 50))
    budget = Budget(max_calls=calls)
    result = await mullover.solve("Whole", models=model, technique="delegate", budget=budget)
    assert len(model.requests) == result.usage.calls <= made
    assert (result.stop_reason == "finished") == (len(model.requests) == 26)


async def test_a_part_gets_only_the_tools_that_it_was_given():
    async def stock(item: str) -> int:
        """How many there are."""
        await asyncio.sleep(0)
        return 3

    steps = in_turn(
        call("price", item="tea"), call("stock", item="tea"), call("finish", answer="3")
    )
    rest = splitting({"task": "Count", "tools": ["stock"]})
    model = Scripted(lambda request: (steps if "actions" in asked_for(request) else rest)(request))
    result = await mullover.solve("Whole", models=model, technique="delegate", tools=[price, stock])
    seen = [thought.data["observation"] for thought in result.thoughts if thought.kind == "action"]
    assert seen == ["Error: There is no tool 'price'. Use one of: stock.", "3"]


async def test_a_tool_that_exits_or_exhausts_an_iterator_has_failed_and_one_may_be_polled():
    states = iter(["pending", "done"])

    @functools.cache
    def leave(code: int | None):
        sys.exit(code)

    def status():
        return next(states)

    steps = [call("status"), call("leave", code=None)]
    _, seen = await react(*steps, *steps, call("status"), tools=[leave, status])
    assert (seen[0], seen[2]) == ("pending", "done")
    assert ("SystemExit" in seen[1], "StopIteration" in seen[4]) == (True, True)


async def test_edits_are_checked_even_if_the_model_never_finishes(tmp_path):
    steps = [call("edit", **edit("// 4", "// 5")), "I fixed it.", "I fixed it."]
    result, _ = await react(*steps, repo=write(tmp_path, PROJECT), **CHECK)
    assert (result.verification, result.details["best_effort"]) == ("verified", True)


async def test_a_small_model_is_shown_the_files_and_told_how_to_answer_only_after_a_call(tmp_path):
    script = in_turn(call("read", path="check.py"), call("finish", answer="120"))
    model = Scripted(script, small=True)
    question = "What is the total of 100?"
    await mullover.solve(question, models=model, technique="react", repo=write(tmp_path, PROJECT))
    first, second = map(prompt, model.requests)
    assert "check.py, prices.py" in first
    assert ("def total" in first, "Answer:" in first) == (False, False)
    assert ("total(100) == 120" in second, "Answer:" in second) == (True, True)


async def test_a_small_model_whose_first_action_is_an_early_answer_is_asked_again():
    actions = call("finish", answer="Guess")["actions"] + call("python", code="1")["actions"]
    model = Scripted(in_turn({"actions": actions}, call("finish", answer="Done")), small=True)
    result = await mullover.solve("How many?", models=model, technique="react")
    assert (result.answer, len(model.requests)) == ("Done", 2)


async def test_a_report_is_no_answer_and_gets_no_vote():
    def script(request):
        keys = asked_for(request)
        return {"findings": [], "score": 0, "what": "x"} if keys else "Answer: 391"

    options = ["vote.of=think", "think.attempts=1"]
    result = await mullover.solve("How much?", models=Scripted(script), options=options)
    assert (result.final, result.details["unsolved"], "votes" in result.details) == (
        None,
        True,
        False,
    )


async def test_parts_that_need_each_other_run_in_the_order_listed():
    model = Paced(script=splitting({"task": "A", "needs": [2]}, {"task": "B", "needs": "1, 2"}))
    await mullover.solve("Whole", models=model, technique="delegate")
    assert (model.rounds, "<A>" in prompt(model.requests[2])) == ([1, 1, 1, 1], True)


async def test_an_answer_from_tools_comes_with_what_they_returned():
    def stock(item: str) -> int:
        return {"pens": 391}[item]

    looks = [call("stock", item=item) for item in ("ink", "pens", "pens")]
    model = Scripted(in_turn(*looks, call("think", thoughts=""), call("finish", answer="391")))
    result = await mullover.solve("How many pens?", models=model, tools=[stock])
    assert [(e.source, e.text) for e in result.evidence] == [('stock({"item": "pens"})', "391")]
    assert 'stock({"item": "pens"})\n    391' in terminal.report(Findings(result)).plain
