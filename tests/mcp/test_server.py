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
from mullover.mcp.server import build
from mullover.runtime.runs import RunFolder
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


def hanging_at(number):
    """A stub whose request of that number never ends, and an event for when it has come."""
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
    assert [t.name for t in tools] == ["think", "solve", "wait", "read", "resume", "cancel"]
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
        async with Client(build()) as client:
            work = {"problem": "It is slow", "task": "debug"}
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
        words, beats = ["-m", "mullover", "mcp", "-m", stub.spec], []

        async def note(progress, total, message):
            beats.append(message)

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
    assert "cause" in beats[0]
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
            refusal = await other.call_tool("cancel", {"run_id": run_id})
            assert "another process" in refusal.content[0].text
            [server] = (p for p in psutil.Process().children() if "mcp" in p.cmdline())
            server.terminate()
            while RunFolder.find(run_id).is_running:
                await asyncio.sleep(0.05)
    result = mullover.load(run_id)
    assert (result.stop_reason, result.warnings) == ("cancelled", ())
