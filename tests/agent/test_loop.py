"""The tool loop, with native calls and in the text form."""

import asyncio
import json
import sqlite3
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Annotated

import pytest
from pydantic import Field

import mullover
from mullover import Budget, ModelReply
from mullover.agent.loop import Agent, editing_tools
from mullover.agent.protocol import Output
from mullover.agent.state import AgentState
from mullover.context import user
from mullover.core.errors import PromptTooLong, ToolsUnsupported
from mullover.runtime.runs import RunFolder
from tests.support.bugs import FILES, RIGHT, edit, engineer
from tests.support.pacing import killed_at
from tests.support.projects import PYTEST, write
from tests.support.scripted import Scripted, asked_for, calls, in_turn, prompt

both_forms = pytest.mark.parametrize("native", [True, False], ids=["native", "text"])


def page(number: Annotated[int, Field(ge=0, le=999, description="Counted from zero")]) -> str:
    """Read a page."""
    return f"Page {number}: " + "words " * 200


def saying(request, *made, answer=None):
    """The same move in whichever form the request asks for."""
    if request.tools:
        return answer or calls(*made)
    made = [("finish", {"answer": answer})] if answer else made
    return {"actions": [{"tool": name, "arguments": arguments} for name, arguments in made]}


def turns_taken(request):
    return sum(message.role == "assistant" for message in request.messages)


def reader(pages):
    def script(request):
        if (done := turns_taken(request)) < pages:
            return saying(request, ("page", {"number": done}))
        return saying(request, answer="Read")

    return script


async def react(model, steps=60, tools=(page,), **options):
    options |= {"options": {"react.steps": steps}, "budget": Budget(max_tokens=10**8)}
    return await mullover.solve("Read", technique="react", models=model, tools=tools, **options)


def observations(result):
    return [thought.data["observation"] for thought in result.thoughts if thought.kind == "action"]


@both_forms
async def test_each_request_begins_with_the_one_before(native):
    model = Scripted(reader(50), tools=native, context=10**6)
    result = await react(model)
    assert (result.answer, len(model.requests), result.warnings) == ("Read", 51, ())
    for before, after in pairwise(model.requests):
        assert after.messages[: len(before.messages)] == before.messages
        assert (after.tools, after.json_schema) == (before.tools, before.json_schema)
        assert after.messages[-1].shared


@both_forms
async def test_the_journal_grows_linearly(native):
    async def stored(pages):
        result = await react(Scripted(reader(pages), tools=native, context=10**6))
        with closing(sqlite3.connect(RunFolder.find(result.run_id).path / "journal.db")) as db:
            return sum(map(len, db.iterdump()))

    none, half, whole = await stored(0), await stored(25), await stored(50)
    assert whole - half < 1.05 * (half - none)


async def fork_in_three(ctx, problem):
    tools = await ctx.job.tools.specs(ctx, None)
    agent = Agent(problem, ctx.job.lead, ctx.job.tools, tools, Output(str.strip))
    state = AgentState((user("Begin."),))
    for _ in range(50):
        state = (await agent.step(ctx, state)).state
    forks = [partial(agent.run, state=state.fork(f"Way {n}"), rounds=5) for n in range(3)]
    return ctx.add(problem, "answer", ", ".join(answer for answer, _ in await ctx.gather(forks)))


def forking(request):
    ways = [m.content for m in request.messages if m.content.startswith("Way")]
    return (
        ways[0] if turns_taken(request) > 50 else calls(("page", {"number": turns_taken(request)}))
    )


@pytest.mark.parametrize("effects", [None, 2, 3, 51, 100, 102, 104, 107, 110])
def test_fifty_turns_survive_a_kill_and_fork_into_three_with_no_call_paid_twice(effects):
    def model():
        return Scripted(forking, tools=True, context=10**6)

    own = {"technique": fork_in_three, "tools": [page], "budget": Budget(max_tokens=10**8)}
    if effects:
        assert killed_at(effects, lambda: mullover.solve("Read", models=model(), **own), "record")
        folder = next(RunFolder.all())
        with closing(sqlite3.connect(folder.path / "journal.db")) as db:
            [(paid,)] = db.execute("SELECT count(*) FROM effects WHERE kind = 'model'")
        result = asyncio.run(mullover.resume(folder.id, models=(later := model()), **own))
    else:
        paid, result = 0, mullover.solve_sync("Read", models=(later := model()), **own)

    assert result.answer == "Way 0, Way 1, Way 2"
    assert paid + len(later.requests) == 50 + 3 * 2
    forks = [request.messages for request in later.requests if turns_taken(request) >= 50]
    assert len({messages[:103] for messages in map(as_json, forks)}) <= 1


def as_json(messages):
    return tuple(message.model_dump_json() for message in messages)


async def test_native_calls_run_at_once_and_each_gets_its_result_in_order():
    meeting = asyncio.Barrier(2)

    async def wait(name: str) -> str:
        await asyncio.wait_for(meeting.wait(), 30)
        return name

    first = calls(("wait", {"name": "a"}), ("wait", {"name": "b"}), ("wait", "{oops"), text="So.")
    first = first.model_copy(update={"thinking": "Hm.", "provider_state": {"signature": "s"}})
    model = Scripted(in_turn(first, "Done"), tools=True)
    result = await react(model, tools=[wait])

    said, *results = model.requests[1].messages[-4:]
    assert (said.thinking, said.provider_state) == ("Hm.", {"signature": "s"})
    assert [(m.role, m.tool_call_id) for m in results] == [("tool", f"call_{n}") for n in range(3)]
    assert observations(result) == ["a", "b", "Error: The arguments are not a JSON object."]
    assert (result.answer, model.requests[0].json_schema) == ("Done", None)
    assert await mullover.replay(result.run_id) == result


async def test_calls_after_an_edit_in_the_same_turn_see_it(tmp_path):
    turn = calls(("edit", edit("// 4", "// 5")), ("read", {"path": "tax"}), ("check", {}))
    model = Scripted(in_turn(turn, "A fifth."), tools=True)
    result = await react(model, repo=write(tmp_path, FILES), check=PYTEST, repeat=1)
    _, read, check = observations(result)
    assert ("cents // 5" in read, check, result.verification) == (True, "It passes.", "verified")


async def test_forks_edit_their_own_trees(tmp_path):
    async def two_rates(ctx, problem):
        tools = await ctx.job.tools.specs(ctx, editing_tools(ctx, problem.snapshot))
        agent = Agent(problem, ctx.job.lead, ctx.job.tools, tools, Output(str), editing_tools)
        state = AgentState((), problem.snapshot)
        turns = await ctx.gather(partial(agent.step, state=state.fork(f"// {n}")) for n in (5, 6))
        texts = [ctx.job.code.text(turn.state.tree, "prices.py") for turn in turns]
        return ctx.add(problem, "answer", " ".join(text.split("\n")[2][-4:] for text in texts))

    model = Scripted(lambda r: calls(("edit", edit("// 4", r.messages[-1].content))), tools=True)
    root = write(tmp_path, FILES)
    result = await mullover.solve("Rates", technique=two_rates, models=model, repo=root)
    assert result.answer == "// 5 // 6"


@pytest.mark.parametrize("after", [0, 2])
async def test_a_server_that_rejects_tools_gets_the_text_form(after):
    def script(request):
        rejects = request.tools and turns_taken(request) >= after
        return ToolsUnsupported("No tools here.") if rejects else reader(3)(request)

    result = await react(model := Scripted(script, tools=True))
    assert (result.answer, len(observations(result))) == ("Read", 3)
    assert [bool(request.tools) for request in model.requests].count(True) == after + 1
    assert not any(m.role == "tool" or m.tool_calls for m in model.requests[-1].messages)
    assert await mullover.replay(result.run_id) == result


@both_forms
async def test_a_parameter_keeps_its_description_and_bounds(native):
    await react(model := Scripted(reader(0), tools=native))
    [request] = model.requests
    offered = json.dumps([tool.parameters for tool in request.tools]) + prompt(request)
    assert all(part in offered for part in ("Counted from zero", "maximum", "999"))


@both_forms
async def test_six_tools_with_optional_arguments_stay_within_16_unions(native):
    def make(number):
        def tool(a: int | None = None, b: int = 1, c: str = "", d: bool = False) -> int:
            return b

        tool.__name__ = f"検索_{number}"
        return tool

    def script(request):
        if turns_taken(request):
            return saying(request, answer="Done")
        return saying(request, (request.tools[5].name if native else "検索_5", {"b": 7}))

    result = await react(model := Scripted(script, tools=native), tools=list(map(make, range(6))))
    assert observations(result) == ["7"]
    request = model.requests[0]
    assert json.dumps(request.json_schema).count("anyOf") <= 16
    names = [tool.name for tool in request.tools]
    assert ("".join(names).isascii(), len(set(names))) == (True, len(names))
    assert not any(tool.parameters.get("required") for tool in request.tools[:6])


@both_forms
async def test_old_results_are_removed_only_when_the_context_demands_it(native):
    model = Scripted(reader(20), tools=native, context=8000)
    result = await react(model)
    texts = list(map(prompt, model.requests))
    assert "Page 0:" in texts[8]
    assert ("Page 0:" in texts[-1], "Page 19:" in texts[-1]) == (False, True)
    assert "removed to fit the context" in texts[-1]
    assert max(map(len, texts)) < 8000 * 2.5
    assert sum(not after.startswith(before) for before, after in pairwise(texts)) <= 2
    assert (result.answer, len(result.warnings)) == ("Read", 1)


async def test_a_prompt_that_the_provider_finds_too_long_is_trimmed_too():
    def script(request):
        return PromptTooLong("Too long.") if len(prompt(request)) > 6000 else reader(12)(request)

    assert (await react(Scripted(script, tools=True))).answer == "Read"


async def test_the_tree_looks_up_code_and_answers_by_native_calls(tmp_path):
    def patches(request):
        if not turns_taken(request):  # the patch was written without seeing the code
            return calls(("read", {"path": "rates.txt"}), ("finish", {"edits": []}))
        return calls(("finish", RIGHT))

    model = Scripted(engineer(patches), tools=True)
    root = write(tmp_path, FILES | {"rates.txt": "a fifth\n"})
    options = {"check": PYTEST, "repeat": 1, "technique": "tree"}
    result = await mullover.solve("too high", models=model, repo=root, **options)
    assert [tool.name for tool in model.requests[0].tools] == ["read", "grep", "finish"]
    read, early = (message.content for message in model.requests[1].messages[-2:])
    assert ("a fifth" in read, "Not taken" in early) == (True, True)
    assert result.verification == "verified"


async def test_a_model_that_never_stops_looking_up_is_cut_off(tmp_path):
    model = Scripted(lambda r: calls(("grep", {"text": str(turns_taken(r))})), tools=True)
    options = {"repo": write(tmp_path, FILES), "check": PYTEST, "technique": "direct"}
    result = await mullover.solve("too high", models=model, repeat=1, **options)
    assert (result.usage.calls, result.patch) == (6, None)
    assert "No more tools" in prompt(model.requests[-1])
    assert not model.requests[-1].tools


async def test_a_model_that_calls_tools_while_it_is_offered_any_still_answers():
    def script(request):
        return calls(("page", {"number": turns_taken(request)})) if request.tools else "Read"

    result = await react(Scripted(script, tools=True), steps=2)
    assert (result.answer, result.details["best_effort"]) == ("Read", True)


async def test_react_does_not_ask_again_after_a_refusal():
    result = await react(Scripted(lambda _: ModelReply(text="", refusal="No."), tools=True))
    assert (result.answer, result.usage.calls) == (None, 1)


async def test_a_cut_off_call_is_not_made():
    broken = calls(("page", {"number": 1})).model_copy(update={"cut_off": True})
    result = await react(Scripted(in_turn(broken, ModelReply(text="Done")), tools=True))
    assert (result.answer, observations(result)) == ("Done", [])


@pytest.mark.parametrize("technique", ["cot", "react"])
@pytest.mark.parametrize("thinks", [True, False])
async def test_a_thinking_model_is_not_asked_to_show_its_reasoning(technique, thinks):
    model = Scripted(lambda request: saying(request, answer="391"), thinks=thinks)
    await mullover.solve("What is 17 * 23?", technique=technique, models=model)
    text = prompt(model.requests[0]).lower()
    asks = "thought" in asked_for(model.requests[0]) or "reason" in text or "think" in text
    assert asks is not thinks


async def test_a_file_is_limited_by_the_models_context_alone(tmp_path):
    text = "".join(f"line {number} of the notes\n" for number in range(4000))
    file = write(tmp_path, {"notes.txt": text}) / "notes.txt"
    assert len(text) > 90_000
    for context, whole in ((10**6, True), (30_000, False)):
        model = Scripted(lambda request: "Yes", context=context)
        result = await mullover.solve("Well?", technique="direct", models=model, files=[file])
        assert (text in prompt(model.requests[0]), not result.warnings) == (whole, whole)
