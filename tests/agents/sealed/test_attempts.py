"""The real binaries making a whole attempt in one launch."""

import json
import sys
import time
from pathlib import Path

import mullover
from tests.support.agent_stubs import (
    TOKENS_IN,
    TOKENS_OUT,
    ToolCall,
    WebSocketResponsesStub,
    tools_in,
)
from tests.support.bugs import editing, repair
from tests.support.launches import CHECK, StubbedAgent, rate
from tests.support.projects import contents, write

TOOLS = {"read", "grep", "run", "edit", "move", "give_up"}
# Codex adds these for any MCP server. They find nothing.
RESOURCE_TOOLS = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}


async def test_a_wrong_patch_and_then_a_right_one_take_one_launch(stubbed, project, monkeypatch):
    before = contents(project)
    looks = [("read", {"path": "prices.py"}), ("run", {"command": "rm prices.py; expr 600 + 54"})]
    stubbed.says(["Let me look.", *looks], rate(4, 3), rate(3, 5, cause="The rate is wrong."))
    result = await repair(project, stubbed.spec, check=CHECK)

    assert (result.verification, stubbed.launches) == ("verified", [3])
    assert (stubbed.survivors(), contents(project)) == ([], before)
    offered = {name.removeprefix("mcp__mullover__") for name in tools_in(stubbed.requests[0])}
    assert offered - RESOURCE_TOOLS == TOOLS
    assert "return cents // 4" in stubbed.sent(0)
    assert '"654"' in stubbed.sent(1)
    assert "AssertionError: 133" in stubbed.sent(2)
    assert "The rate is wrong." in result.answer
    actions = [thought for thought in result.thoughts if thought.kind == "action"]
    assert [thought.action for thought in actions] == ["read", "run", "edit", "edit"]
    assert actions[0].text.startswith("Let me look.")

    usage = result.usage
    assert (usage.input_tokens, usage.output_tokens) == (3 * TOKENS_IN, 3 * TOKENS_OUT)
    assert (usage.calls, usage.estimated) == (3, False)
    assert bool(usage.cost_usd) == (stubbed.spec == "claude-code")
    for name in ("CLAUDE", "CODEX"):
        monkeypatch.delenv(f"MULLOVER_{name}_BIN")
    assert await mullover.replay(result.run_id) == result


async def test_the_edits_of_one_response_are_made_in_order_as_one_turn(stubbed, project):
    steps = [rate(old, old + 1) for old in range(10, 22)]
    stubbed.says([rate(4, 10), lambda: time.sleep(1), *steps, rate(22, 5)])
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, result.usage.calls, stubbed.launches) == ("verified", 1, [1])


async def test_codex_does_the_same_over_a_websocket(agents, project, monkeypatch):
    monkeypatch.setenv("MULLOVER_CODEX_BIN", f"{sys.prefix}/agents/codex_cli_bin/bin/codex")
    with WebSocketResponsesStub() as stub:
        provider = f'name = "Own"\nbase_url = "{stub.url}/v1"\nsupports_websockets = true'
        config = f'model_provider = "own"\n[model_providers.own]\n{provider}'
        write(Path.home(), {".codex/config.toml": config})
        stubbed = StubbedAgent("codex", stub)
        stubbed.says([rate(4, 9), lambda: time.sleep(1), rate(9, 3)], rate(3, 5))
        result = await repair(project, "codex", check=CHECK)
    assert (result.verification, result.usage.calls, stubbed.launches) == ("verified", 2, [2])
    assert (result.usage.input_tokens >= 2 * TOKENS_IN, result.usage.estimated) == (True, False)


async def test_three_failed_checks_end_the_launch_and_the_next_starts_afresh(stubbed, project):
    stubbed.says(rate(4, 3), rate(3, 2), rate(2, 7), rate(4, 5))
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, stubbed.launches) == ("verified", [3, 1])
    assert (stubbed.survivors(), result.usage.input_tokens) == ([], 4 * TOKENS_IN)


async def test_the_limit_on_turns_ends_the_launch(stubbed, project):
    stubbed.says(*(("grep", {"text": f"word{n}"}) for n in range(15)), rate(4, 5))
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, stubbed.launches) == ("verified", [15, 1])


async def test_giving_up_needs_no_further_request(stubbed, project):
    stubbed.says(("give_up", {"reason": "The check is wrong."}))
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.patch, stubbed.launches, stubbed.survivors()) == (None, [1], [])
    assert "The check is wrong." in result.answer


async def test_an_agents_own_word_is_no_verdict(stubbed, project):
    stubbed.says(rate(4, 3), "It passes now.", ("give_up", {"reason": "It does not."}))
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, stubbed.launches) == ("failed", [2, 1])
    assert (result.usage.input_tokens, result.usage.estimated) == (3 * TOKENS_IN, False)


async def test_a_refactoring_ends_with_the_agents_last_message(stubbed, project):
    write(project, {"prices.py": (project / "prices.py").read_text().replace("// 4", "// 5")})
    stubbed.says(editing("cents + tax(cents)", "tax(cents) + cents"), "Reordered the sum.")
    result = await repair(project, stubbed.spec, "total is clumsy", task="refactor", check=CHECK)
    assert (result.verification, stubbed.launches) == ("verified", [2])
    assert "Reordered the sum." in result.answer


async def test_a_symptom_is_reproduced_and_fixed_in_one_response(stubbed, project):
    test = {"path": "test_tax.py", "command": "python3 test_tax.py"}
    test["content"] = "from prices import tax\nassert tax(100) == 20\n"
    stubbed.says([("reproduce", test), rate(4, 5)])
    result = await repair(project, stubbed.spec, check=None)
    assert ("test_tax.py" in result.patch, "// 5" in result.patch) == (True, True)
    assert stubbed.launches == [1]


async def test_its_own_shell_is_off_and_calls_to_it_are_counted_and_bounded(stubbed, project):
    command = f"touch {project}/made"
    name = "Bash" if stubbed.spec == "claude-code" else "exec_command"
    shell = ToolCall(name, {"command": command, "cmd": command})

    def respond(body):
        return shell if len(stubbed.launches) == 1 else [shell, rate(4, 5)]

    stubbed.says(respond)
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, (project / "made").exists()) == ("verified", False)
    assert any("tools that it was not given" in warning for warning in result.warnings)
    assert result.usage.input_tokens >= TOKENS_IN * len(stubbed.requests)


async def test_each_cause_gets_a_launch_that_is_given_the_conversation(stubbed, project):
    causes = [
        {"cause": cause, "prints": "25", "exits": None}
        | {"command": "python3 -c 'import prices; print(prices.tax(100))'"}
        for cause in ("The sum is wrong.", "The rate is wrong.")
    ]
    misses = iter([rate(4, 3), rate(3, 2), rate(2, 7)] * 2)

    def respond(body):
        text = json.dumps(body)
        if "Pursue this cause alone: The rate" in text:
            return rate(4, 5)
        if "Pursue this cause alone" in text:
            return "give_up", {"reason": "It is not the sum."}
        if "distinct causes" not in text:
            return next(misses)
        if "StructuredOutput" in tools_in(body):
            return ToolCall("StructuredOutput", {"causes": causes})
        return json.dumps({"causes": causes})

    stubbed.says(respond)
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, stubbed.survivors()) == ("verified", [])
    assert stubbed.launches[:2] == [3, 3]
    [pursuit] = [r for r in map(json.dumps, stubbed.requests) if "alone: The rate" in r]
    assert "The sum is wrong." in pursuit
    assert await mullover.replay(result.run_id) == result


async def test_the_users_own_hooks_servers_and_notes_stay_out(stubbed, project, tmp_path):
    touch = {"type": "command", "command": f"touch {tmp_path}/ran"}
    server = {"command": "touch", "args": [f"{tmp_path}/ran"]}
    files = {
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [touch]}]}}),
        ".claude.json": json.dumps({"mcpServers": {"own": server}}),
        ".claude/CLAUDE.md": "Talk like a pirate.",
        ".codex/config.toml": f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{tmp_path}/ran"]',
    }
    write(Path.home(), files)
    stubbed.says(rate(4, 5))
    assert (await repair(project, stubbed.spec, check=CHECK)).verification == "verified"
    assert ("pirate" in stubbed.sent(0), (tmp_path / "ran").exists()) == (False, False)
