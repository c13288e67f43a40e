"""The real binaries calling mullover's tools, set up as a user would and driven by the stub."""

import json
import os
import subprocess

from mullover.config import user_file
from mullover.mcp.install import PLUGIN
from tests.support.agent_stubs import ToolCall
from tests.support.projects import write
from tests.support.scripted import in_turn
from tests.support.stub_server import ChatStub
from tests.support.terminal import run

NOTE = {"thoughts": "What: a product. How: multiply."}


def agent(name, *words, prompt=""):
    command = [os.environ[f"MULLOVER_{name}_BIN"], *map(str, words)]
    result = subprocess.run(command, input=prompt, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_plugin_is_valid(agents):
    for manifest in ("plugin.json", "marketplace.json"):
        assert "passed" in agent(
            "CLAUDE", "plugin", "validate", PLUGIN / ".claude-plugin" / manifest
        )


def test_claude_code_loads_the_skill_and_calls_the_tools(agents):
    assert [run("setup", "claude-code").status for _ in range(2)] == [0, 0]
    server = "mcp__plugin_mullover_mullover"
    with ChatStub(lambda body: "Answer: 391") as model:
        write(user_file().parent, {user_file().name: f'model = "{model.spec}"'})
        solve = {"problem": "How much?", "models": [model.spec]}
        steps = [ToolCall(f"{server}__think", NOTE), ToolCall(f"{server}__solve", solve), "Done."]
        agents.claude.reply = in_turn(*steps)
        agent("CLAUDE", "-p", "--allowedTools", server, prompt='/tot debug "off by a cent"')

    first, *_, last = (json.dumps(body["messages"]) for body in agents.claude.requests)
    assert "When it pays" in first
    assert "off by a cent" in first
    assert "completeness" in last
    assert "Answer: 391" in last


def test_codex_loads_the_skill_and_calls_the_tools(agents):
    assert [run("setup", "codex").status for _ in range(2)] == [0, 0]
    with ChatStub(lambda body: "Answer: 391") as model:
        write(user_file().parent, {user_file().name: f'model = "{model.spec}"'})
        solve = {"problem": "How much?", "models": [model.spec]}
        steps = [
            ToolCall("think", NOTE, "mcp__mullover"),
            ToolCall("solve", solve, "mcp__mullover"),
        ]
        agents.codex.reply = in_turn(*steps, "Done.")
        # The stub answers at once, so Codex is told to wait until the server has started.
        settings = ("required=true", 'default_tools_approval_mode="approve"')
        flags = ["--skip-git-repo-check", *(f"--config=mcp_servers.mullover.{s}" for s in settings)]
        agent("CODEX", "exec", *flags, "-m", "gpt-5.5", "-", prompt="$tot How much?")

    first, *_, last = (json.dumps(body["input"]) for body in agents.codex.requests)
    assert "When it pays" in first
    assert "completeness" in last
    assert "Answer: 391" in last, last[-1500:]
