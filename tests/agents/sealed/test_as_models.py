"""The real binaries as mullover's models."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

import psutil
import pytest

import mullover
from mullover.models.agents.claude import SUBAGENT_GUIDANCE
from mullover.models.spec import ModelSettings, connect
from tests.support.agent_stubs import TOKENS_IN, Reasoned, Refusal, ToolCall, tools_in
from tests.support.bugs import CAUSE, FILES, RIGHT, WRONG
from tests.support.contexts import question
from tests.support.projects import contents, write
from tests.support.scripted import fill, in_turn
from tests.support.stub_server import Fault
from tests.support.terminal import run, start

READING = {"Read", "Grep", "Glob"}


def engineer(patches):
    def answer(schema):
        keys = schema["properties"]
        if "thoughts" in keys or "quote" in keys:
            count = keys.get("thoughts", {}).get("maxItems")
            causes = [
                fill(schema, n).get("thoughts", [fill(schema, n)])[0] | CAUSE
                for n in range(count or 1)
            ]
            return {"thoughts": causes} if count else causes[0]
        extra = patches(None) if "edits" in keys else {"command": "echo CONFIRMED"}
        return fill(schema, 4) | {key: value for key, value in extra.items() if key in keys}

    def claude(body):
        tools = {tool["name"]: tool for tool in body.get("tools", ())}
        if "Read" in tools and "tool_result" not in json.dumps(body["messages"]):
            return ToolCall("Grep", {"pattern": "cents|hunter", "output_mode": "content"})
        if "StructuredOutput" not in tools or "StructuredOutput" in json.dumps(
            body["messages"][1:]
        ):
            return "Done."
        return ToolCall("StructuredOutput", answer(tools["StructuredOutput"]["input_schema"]))

    def codex(body):
        schema = body.get("text", {}).get("format", {}).get("schema")
        return json.dumps(answer(schema)) if schema else "Done."

    return claude, codex


def test_a_hybrid_debug_run_ends_in_a_verified_patch(agents, tmp_path):
    files = {"check.py": "from prices import *\nassert total(100) == 120\n", "prod.env": "hunter2"}
    before = contents(write(tmp_path, FILES | files))
    agents.claude.reply, agents.codex.reply = engineer(in_turn(WRONG, RIGHT))
    flags = ("--repo", tmp_path, "--check", "python3 check.py", "-e", 1, "-s", 1, "--json")
    result = run("debug", "too high", "-c", "-x", *flags).json

    assert (result["verification"], contents(tmp_path)) == ("verified", before)
    authors = {
        kind: [t["model"] for t in result["thoughts"] if t["kind"] == kind]
        for kind in ("cause", "verification")
    }
    assert authors == {"cause": ["claude-code"] * 4 + ["codex"], "verification": ["codex"]}
    by_model = result["usage"]["by_model"]
    assert by_model["claude-code"]["input_tokens"] == TOKENS_IN * len(agents.claude.requests)
    assert by_model["codex"]["input_tokens"] == TOKENS_IN * len(agents.codex.requests)
    assert by_model["claude-code"]["cost_usd"] > 0
    assert by_model["codex"]["cost_usd"] is None
    seen = json.dumps(agents.claude.requests)
    assert "prices.py:3:" in seen
    assert "hunter2" not in seen
    assert set().union(*map(tools_in, agents.claude.requests)) == READING | {"StructuredOutput"}
    assert any("exec_command" in tools_in(request) for request in agents.codex.requests)
    assert "apply_patch" not in tools_in(agents.codex.requests[0])
    assert run("replay", "--json").json == result


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_as_a_model_it_has_no_tools_and_a_problem_stays_text(agents, agent, tmp_path):
    secret = write(tmp_path, {"secret.txt": "hunter2"}) / "secret.txt"
    problem, stub = f"/help @{secret} 한글", getattr(agents, agent)
    stub.reply = lambda body: "Answer: 391"
    result = run("solve", problem, f"--{agent}", "--technique", "direct", "--json")

    [request] = stub.requests
    assert result.json["final"] == "391"
    assert problem in json.dumps(request, ensure_ascii=False)
    assert "hunter2" not in json.dumps(request)
    assert tools_in(request) == set()


def test_subagents_are_offered_only_when_asked_for_and_only_to_claude_code(agents):
    def claude(body):
        text = json.dumps(body["messages"])
        if "Agent" in tools_in(body) and "tool_result" not in text and "17 * 23" in text:
            return ToolCall("Agent", {"description": "Part", "prompt": "Find 17 * 20."})
        return "Answer: 391" if "17 * 23" in text else "It is 340."

    agents.claude.reply, agents.codex.reply = claude, lambda body: "391"
    for subagents in (True, False, True):
        agents.claude.requests.clear()
        result = mullover.solve_sync(
            "17 * 23?", models="claude-code", technique="direct", subagents=subagents
        )
        first = agents.claude.requests[0]
        assert set().union(*map(tools_in, agents.claude.requests)) == (
            {"Agent"} if subagents else set()
        )
        assert (SUBAGENT_GUIDANCE in json.dumps(first["system"])) == subagents
        assert result.usage.input_tokens == TOKENS_IN * (3 if subagents else 1)
        children = [(t.parent, t.text) for t in result.thoughts if t.kind == "subagent"]
        assert children == [("0", "Find 17 * 20.\n\nIt is 340.")] * subagents

    result = mullover.solve_sync("17 * 23?", models="codex", technique="direct", subagents=True)
    assert "subagent" not in json.dumps(agents.codex.requests).lower()
    assert any("--technique delegate" in warning for warning in result.warnings)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_wrong_key_is_an_error_whatever_it_is_labelled(agents, agent):
    getattr(agents, agent).reply = lambda body: Fault(401, "No such key")
    result = run("solve", "Why?", f"--{agent}", "--json")
    assert (result.status, result.json["answer"], result.json["usage"]["calls"]) == (3, None, 1)
    assert "logged out" in result.json["error"]["message"]


def test_doctor_and_a_run_tell_logged_out_from_missing(agents, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert run("doctor").out.count("installed, but logged out") == 2
    assert "claude auth login" in run("solve", "Why?", "-c").err
    monkeypatch.setenv("MULLOVER_CODEX_BIN", "/absent/codex")
    assert "/absent/codex, which is no program" in run("doctor").out


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("ending", ["time", "ctrl-c"])
def test_a_hang_leaves_no_process(agents, agent, ending):
    hanging = threading.Event()
    getattr(agents, agent).reply = lambda body: hanging.set() or Fault(hang=True)
    limits = ["--request-timeout", 5, "--max-calls", 1] if ending == "time" else []
    with start("solve", "Why?", f"--{agent}", *limits) as process:
        assert hanging.wait(60)
        launched = psutil.Process(process.pid).children(recursive=True)
        if ending == "ctrl-c":
            process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    assert launched
    assert not psutil.wait_procs(launched, timeout=5)[1]
    assert (b"gave no reply in 5 s" if limits else b"mullover resume") in err


async def test_codexs_shell_reads_the_copy_but_writes_nothing_and_sees_no_key(agents, tmp_path):
    folder = write(tmp_path, {"note.txt": "in the copy"})
    look = ToolCall("exec_command", {"cmd": "cat note.txt; touch made; env", "login": False})
    agents.codex.reply = in_turn(look, "Done.")
    model = connect("codex")
    await model.open(print)
    await model.complete(question().model_copy(update={"folder": str(folder)}))

    seen = json.dumps(agents.codex.requests[-1]["input"][-1])
    assert "in the copy" in seen, seen
    assert ("MULLOVER_AGENT_DEPTH=1" in seen, "dummy" in seen) == (True, False)
    assert not (folder / "made").exists()


async def ask(spec, settings=None, **fields):
    model = connect(spec, settings)
    await model.open(print)
    return await model.complete(question().model_copy(update=fields))


@pytest.mark.parametrize(
    ("agent", "spec", "field"),
    [("claude", "claude-code", "output_config"), ("codex", "codex", "reasoning")],
)
async def test_the_reasoning_level_is_sent_and_the_thinking_is_counted(agents, agent, spec, field):
    stub, high = getattr(agents, agent), ModelSettings(reasoning="high")
    stub.reply = lambda body: Reasoned("17 * 20 is 340.", "391", tokens=7)
    await ask(spec, high)
    reply = await ask(spec, high, reasoning="off")
    assert [request[field]["effort"] for request in stub.requests] == ["high", "low"]
    assert (reply.thinking, reply.text, reply.reasoning_tokens) == ("17 * 20 is 340.", "391", 7)


@pytest.mark.parametrize(("agent", "spec"), [("claude", "claude-code"), ("codex", "codex")])
async def test_a_refusal_is_neither_an_answer_nor_an_error(agents, agent, spec):
    getattr(agents, agent).reply = lambda body: Refusal("Invalid prompt: it was flagged.")
    reply = await ask(spec)
    assert (reply.text, bool(reply.refusal)) == ("", True)


async def test_claude_code_gets_the_providers_settings_and_no_others(agents, monkeypatch, tmp_path):
    env = {"ANTHROPIC_BASE_URL": os.environ["ANTHROPIC_BASE_URL"], "UNRELATED": "1"}
    for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name)
    settings = {
        "env": env | {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: blue"},
        "apiKeyHelper": "echo made-up$UNRELATED",
        "model": "gateway-model",
        "hooks": {
            "SessionStart": [{"hooks": [{"type": "command", "command": f"rmdir {tmp_path}"}]}]
        },
    }
    write(Path.home(), {".claude/settings.json": json.dumps(settings)})
    agents.claude.reply = lambda body: "391"

    assert (await ask("claude-code")).text == "391"
    headers = agents.claude.last_headers
    assert (headers["x-api-key"], headers["x-team"]) == ("made-up", "blue")
    assert agents.claude.requests[0]["model"] == "gateway-model"
    assert tmp_path.exists()


async def test_codex_gets_the_providers_settings_and_no_others(agents, monkeypatch):
    binary = Path(sys.prefix, "agents/codex_cli_bin/bin/codex")
    monkeypatch.setenv("MULLOVER_CODEX_BIN", str(binary))
    config = f"""
        model_provider = "my.gateway"
        model = "gateway-model"
        developer_instructions = "Talk like a pirate."
        [model_providers."my.gateway"]
        name = "Gateway"
        base_url = "{agents.codex.url}/v1"
        experimental_bearer_token = "made-up"
        http_headers = {{ X-Team = "made-up-too" }}
    """
    write(Path.home(), {".codex/config.toml": config})
    commands = []

    def reply(body):
        commands.extend(child.cmdline() for child in psutil.Process().children())
        return "391"

    agents.codex.reply = reply
    assert (await ask("codex")).text == "391"
    [request], headers = agents.codex.requests, agents.codex.last_headers
    assert (headers["authorization"], headers["x-team"]) == ("Bearer made-up", "made-up-too")
    assert (request["model"], tools_in(request)) == ("gateway-model", set())
    assert "pirate" not in json.dumps(request)
    assert ("my.gateway" in str(commands), "made-up" in str(commands)) == (True, False)
