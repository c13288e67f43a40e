"""The server, through the SDK's client."""

import asyncio
import json
import os
import sys
import threading

import psutil
import pytest
from mcp import Client, StdioServerParameters

import mullover
from mullover.api import archive
from mullover.config import user_file
from mullover.mcp.server import build
from mullover.runtime.runs import RunFolder, home
from tests.support.bugs import FILES, RIGHT, engineer
from tests.support.projects import contents, write
from tests.support.scripted import in_turn, obliging
from tests.support.stub_server import ChatStub, Fault
from tests.support.terminal import served, start


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert len(result.model_dump_json()) < 40_000
    assert len(json.dumps(result.model_dump(mode="json"))) < 40_000
    return result.structured_content


async def refusal(default_models, tool, **arguments):
    async with Client(build(default_models)) as client:
        result = await client.call_tool(tool, arguments)
    assert (result.is_error, list(RunFolder.all())) == (True, [])
    return result.content[0].text


def hanging_at(number):
    """Return a stub whose request of that number hangs, and a function that waits for it."""
    reached, answer = threading.Event(), served(obliging)

    def reply(body):
        if len(stub.requests) != number:
            return answer(body)
        reached.set()
        return Fault(hang=True)

    stub = ChatStub(reply)
    return stub, lambda: asyncio.to_thread(reached.wait, 60)


async def test_the_tools_are_few_and_their_definitions_short():
    async with Client(build()) as client:
        tools = (await client.list_tools()).tools
    assert [t.name for t in tools] == [
        "think",
        "solve",
        "verify",
        "wait",
        "read",
        "resume",
        "cancel",
    ]
    assert list(tools[0].input_schema["properties"]) == ["thoughts"]
    assert len(json.dumps([t.model_dump(exclude_none=True, by_alias=True) for t in tools])) < 8000


async def test_think_gives_a_structured_result_and_starts_no_run():
    async with Client(build()) as client:
        framing = await call(client, "think", thoughts="**What**: a bug\n**WHY**: it crashes")
    assert (framing["completeness"], framing["missing"]) == (0.5, ["how", "where"])
    assert not list(RunFolder.all())


async def test_a_patch_is_handed_back_and_never_applied_and_strings_pass_for_numbers(tmp_path):
    before = contents(write(tmp_path, FILES))
    check = "python3 -c 'import prices; assert prices.total(100) == 120'"
    with ChatStub(served(engineer(in_turn(RIGHT)))) as stub:
        async with Client(build([stub.spec])) as client:
            work = {"problem": "too high", "check": check, "repo": str(tmp_path)}
            result = await call(client, "solve", **work, max_calls="1", subagents="false")
    assert (result["verification"], "cents // 5" in result["patch"]) == ("verified", True)
    assert (contents(tmp_path), len(stub.requests)) == (before, 1)
    assert not any("subagents" in warning for warning in result["warnings"])


async def fix(tmp_path, **arguments):
    """Have a model that always gives the right patch fix the bug."""
    check = "python3 -c 'import prices; assert prices.total(100) == 120'"
    work = {"problem": "too high", "check": check, "repo": str(write(tmp_path, FILES))}
    with ChatStub(served(engineer(lambda _: RIGHT))) as stub:
        async with Client(build([stub.spec])) as client:
            return await call(client, "solve", **work, max_calls=2, repeat=1, **arguments)


@pytest.mark.parametrize(("total", "verification"), [(240, "verified"), (999, "failed")])
async def test_a_patch_is_verified_only_if_confirm_passes(tmp_path, total, verification):
    confirm = f"python3 -c 'import prices; assert prices.total(200) == {total}'"
    result = await fix(tmp_path, confirm=confirm)
    assert (result["verification"], "cents // 5" in result["patch"]) == (verification, True)


async def test_a_patch_to_a_protected_path_is_refused(tmp_path):
    result = await fix(tmp_path, protect=["prices.py"], technique="direct")
    assert (result["verification"], result["patch"]) == ("failed", None)
    reasons = str(archive.run_view(result["run_id"]).assessments)
    assert "changes prices.py, which is protected by --protect" in reasons


async def test_null_and_an_empty_list_mean_not_given():
    with ChatStub() as stub:
        async with Client(build([stub.spec])) as client:
            unset = {"models": [], "check": None, "max_calls": None, "max_time": None}
            assert (await call(client, "solve", problem="Why?", **unset))["answer"] == "ok"


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("solve", {"problem": "x", "confrim": "true"}, "'confrim'. Did you mean 'confirm'?"),
        ("solve", {"problem": "x", "target": ["t"]}, "'target'. Did you mean 'targets'?"),
        ("think", {"thought": "x"}, "'thought'. Did you mean 'thoughts'?"),
        ("wait", {"run_id": "x", "seconds": 1}, "'seconds'. Choose from: run_id, wait."),
        ("read", {"run_id": "x", "part": "patch", "ofset": 1}, "'ofset'. Did you mean 'offset'?"),
        ("resume", {"run_id": "x", "max_call": 1}, "'max_call'. Did you mean 'max_calls'?"),
        ("cancel", {"runid": "x"}, "'runid'. Did you mean 'run_id'?"),
    ],
)
async def test_an_unknown_argument_is_refused_with_the_nearest_valid_one(tool, arguments, message):
    with ChatStub() as stub:
        assert f"{tool} has no argument {message}" in await refusal([stub.spec], tool, **arguments)


@pytest.mark.parametrize(
    "name", ["env", "mounts", "sandbox", "allow_network", "save_task", "files"]
)
async def test_a_caller_may_not_loosen_the_sandbox_or_name_files(name):
    with ChatStub() as stub:
        message = await refusal([stub.spec], "solve", problem="x", **{name: "none"})
    assert (f"Only the user may set {name!r}" in message, stub.requests) == (True, [])


@pytest.mark.parametrize("name", ["models", "judge"])
@pytest.mark.parametrize("location", ["url", "path"])
async def test_a_caller_may_not_name_a_models_url_or_path(name, location, tmp_path):
    with ChatStub() as own, ChatStub() as other:
        spec = other.spec if location == "url" else f"local:{tmp_path}/weights.gguf"
        write(tmp_path, {"mullover.toml": f'model = "{spec}"'})  # a project cannot approve it
        given = {name: [own.spec, spec] if name == "models" else spec}
        message = await refusal([own.spec], "solve", problem="x", repo=str(tmp_path), **given)
    assert f"`{name}`: only the user may name a model's URL or path" in message
    assert own.requests == other.requests == []


@pytest.mark.parametrize("line", ['model = "{}"', 'judge = "{}"', '[models."{}"]\ncontext = 9000'])
async def test_a_caller_may_choose_a_url_that_the_user_configured(line):
    with ChatStub() as stub:
        write(user_file().parent, {user_file().name: line.format(stub.spec)})
        async with Client(build()) as client:
            result = await call(client, "solve", problem="Why?", models=[stub.spec])
    assert result["answer"] == "ok"


def crash(*arguments, **keywords):
    raise SystemError("depth mismatch")


async def test_a_crash_in_a_run_is_its_results_error_and_the_run_can_be_resumed(monkeypatch):
    with ChatStub() as stub:
        async with Client(build([stub.spec])) as client:
            with monkeypatch.context() as patch:
                patch.setattr("mullover.runtime.client.ModelClient.__init__", crash)
                result = await call(client, "solve", problem="Why?")
            resumed = await call(client, "resume", run_id=result["run_id"])
    file = RunFolder.find(result["run_id"]).path / "traceback.txt"
    assert (result["status"], result["next"]) == ("error", "To go on, call resume.")
    assert result["error"].startswith("Unexpected SystemError: depth mismatch.")
    assert (str(file) in result["error"], "in crash" in file.read_text()) == (True, True)
    assert resumed["answer"] == "ok"


@pytest.mark.parametrize(
    ("broken", "tool", "arguments"),
    [
        ("api.preparation.prepare_run", "solve", {"problem": "x"}),
        ("api.load", "read", {"run_id": "x", "part": "patch"}),
    ],
)
async def test_a_crash_outside_a_run_is_a_tool_error(monkeypatch, broken, tool, arguments):
    monkeypatch.setattr(f"mullover.{broken}", crash)
    message = await refusal(None, tool, **arguments)
    assert "Unexpected SystemError: depth mismatch." in message
    assert str(home() / "traceback.txt") in message


async def test_a_long_result_is_cut_and_can_be_read_whole():
    long = '한글 "🌳" \\\n' * 5000 + "end"
    with ChatStub(lambda body: long) as stub:
        async with Client(build([stub.spec])) as client:
            result, text, offset = await call(client, "solve", problem="Why?"), "", 0
            while offset is not None:
                page = await call(
                    client, "read", run_id=result["run_id"], part="answer", offset=offset
                )
                text, offset = text + page["text"], page["next_offset"]
    assert ("read the rest" in result["next"], text) == (True, long)


@pytest.mark.parametrize(
    ("tool", "arguments", "cure"),
    [("solve", {"problem": "x", "task": "debgu"}, "'debug'"), ("wait", {"run_id": "x"}, "no run")],
)
async def test_wrong_usage_is_an_error_with_its_cure(tool, arguments, cure):
    async with Client(build(["local"])) as client:
        result = await client.call_tool(tool, arguments)
    assert (result.is_error, cure in result.content[0].text) == (True, True)


async def test_cancelling_stops_the_spending_and_leaves_another_run_alone():
    (first, first_hangs), (second, second_hangs) = hanging_at(1), hanging_at(1)
    with first, second, ChatStub(served(obliging)) as third:
        async with Client(build([first.spec, second.spec, third.spec])) as client:
            work = {"problem": "It is slow", "task": "debug", "technique": "tree"}
            slow = await call(client, "solve", **work, models=[first.spec], wait=0)
            waiting = asyncio.create_task(call(client, "solve", **work, models=[second.spec]))
            await first_hangs(), await second_hangs()
            other = asyncio.create_task(call(client, "solve", **work, models=[third.spec]))

            assert (await call(client, "wait", run_id=slow["run_id"], wait=0))[
                "status"
            ] == "running"
            assert (await call(client, "cancel", run_id=slow["run_id"]))["status"] == "cancelled"
            waiting.cancel()
            assert (await other)["status"] == "finished"
            ended = [mullover.load(folder.id) for folder in RunFolder.all()][1:]
    assert [(result.stop_reason, result.warnings) for result in ended] == [("cancelled", ())] * 2
    assert len(first.requests) == len(second.requests) == 1


async def test_a_long_run_reports_progress_and_outlives_the_servers_death():
    stub, hangs = hanging_at(2)
    with stub:
        words, reports = ["-m", "mullover", "mcp", "-m", stub.spec], []

        async def note(progress, total, message):
            reports.append(message)

        launch = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
        async with Client(launch) as client:
            work = {"problem": "It is slow", "task": "debug", "n_generate": 1, "wait": 0}
            run_id = (await call(client, "solve", **work))["run_id"]
            await hangs()
            await client.call_tool("wait", {"run_id": run_id, "wait": 0.1}, progress_callback=note)
            [server] = (p for p in psutil.Process().children() if "mcp" in p.cmdline())
            server.kill()
        async with Client(build()) as client:
            assert "resume" in (await call(client, "wait", run_id=run_id))["next"]
            assert (await call(client, "resume", run_id=run_id))["status"] == "finished"
    assert "cause" in reports[0]
    assert stub.requests.count(stub.requests[0]) == 1


def test_nothing_but_protocol_reaches_stdout():
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    solve = {"name": "solve", "arguments": {"problem": "Why?", "subagents": True}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": solve},
    ]
    with ChatStub() as stub, start("mcp", "-m", stub.spec) as server:
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        rest, _ = server.communicate()
    assert (replies[1]["result"]["structuredContent"]["answer"], rest, server.returncode) == (
        "ok",
        b"",
        0,
    )


async def test_a_run_is_stopped_by_its_own_server_alone_and_by_that_servers_termination():
    stub, hangs = hanging_at(1)
    with stub:
        words = ["-m", "mullover", "mcp", "-m", stub.spec]
        launch = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
        async with Client(launch) as client, Client(build()) as other:
            run_id = (await call(client, "solve", problem="Why?", wait=0))["run_id"]
            await hangs()
            refused = await other.call_tool("cancel", {"run_id": run_id})
            assert "another process" in refused.content[0].text
            [server] = (p for p in psutil.Process().children() if "mcp" in p.cmdline())
            server.terminate()
            while RunFolder.find(run_id).is_running:
                await asyncio.sleep(0.05)
    result = mullover.load(run_id)
    assert (result.stop_reason, result.warnings) == ("cancelled", ())
