"""Attempts by the real binaries that meet a budget, a fault or a kill, and what follows them."""

import json
import signal
import time
from contextlib import suppress

import psutil
import pytest

import mullover
from mullover import Budget
from mullover.models.agents import AGENTS, live, tool_server
from tests.support.agent_stubs import TOKENS_IN, tools_in
from tests.support.bugs import editing, repair
from tests.support.launches import CHECK, CHECK_FILE, rate
from tests.support.projects import write
from tests.support.stub_server import Fault
from tests.support.terminal import run, start


async def test_a_budget_stops_a_launch_between_turns_and_resume_goes_on(stubbed, project):
    stubbed.says(rate(4, 3), rate(3, 5))
    first = await repair(project, stubbed.spec, check=CHECK, budget=Budget(max_calls=1))
    assert (first.stop_reason, stubbed.launches, stubbed.survivors()) == ("budget", [1], [])

    result = await mullover.resume(first.run_id, budget=Budget(max_calls=2))
    assert (result.verification, stubbed.launches) == ("verified", [1, 1])
    assert "You called edit" in stubbed.sent(1)
    assert "AssertionError: 133" in stubbed.sent(1)


@pytest.mark.parametrize("stubbed", ["claude-code"], indirect=True)
async def test_the_cost_of_each_turn_counts_against_the_cap(stubbed, project):
    stubbed.says(rate(4, 5))
    one_turn = (await repair(project, stubbed.spec, check=CHECK)).usage.cost_usd
    stubbed.says(lambda body: ("grep", {"text": f"word{len(stubbed.requests)}"}))
    result = await repair(
        project, stubbed.spec, check=CHECK, budget=Budget(max_cost=2.5 * one_turn)
    )
    assert (result.stop_reason, stubbed.launches) == ("budget", [1, 2])
    assert result.usage.cost_usd == pytest.approx(2 * one_turn)


async def test_a_hint_is_a_new_launch_that_is_given_the_conversation(stubbed, project):
    stubbed.says(rate(4, 5), editing("cents // 5", "cents * 2 // 10"))
    first = await repair(project, stubbed.spec, check=CHECK)
    result = await mullover.resume(first.run_id, hint="Write it in tenths.")
    assert (result.verification, stubbed.launches) == ("verified", [1, 1])
    assert "cents * 2 // 10" in result.patch
    assert all(text in stubbed.sent(1) for text in ("cents // 5", "Write it in tenths."))


async def test_a_fault_in_a_later_turn_is_retried_by_a_new_launch(stubbed, project, no_waiting):
    stubbed.says(rate(4, 3), Fault(503, "Overloaded"), rate(3, 5))
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, stubbed.launches) == ("verified", [2, 1])
    assert result.usage.input_tokens >= 2 * TOKENS_IN


async def test_a_turn_that_times_out_is_charged_and_leaves_no_process(stubbed, project):
    stubbed.says(rate(4, 3), Fault(hang=True))
    limits = {"request_timeout": 20, "budget": Budget(max_calls=2)}
    result = await repair(project, stubbed.spec, check=CHECK, **limits)
    assert (result.stop_reason, stubbed.launches, stubbed.survivors()) == ("budget", [2], [])
    assert (result.usage.estimated, result.usage.input_tokens >= 2 * TOKENS_IN) == (True, True)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_end_during_a_check_takes_the_agent_along_and_loses_no_turn(stubbed, project, ending):
    slow = "import os\nif tax(100) == 33: os.system('sleep 4.25')\nassert"
    write(project, {"check.py": CHECK_FILE["check.py"].replace("assert", slow)})
    stubbed.says(rate(4, 3), rate(3, 5))
    with start("debug", "high", "--repo", project, "--check", CHECK, "-m", stubbed.spec) as process:
        wait_for_command(process, "4.25")
        process.send_signal(ending)
        process.communicate()
    assert (stubbed.survivors(), stubbed.launches) == ([], [1])
    assert not stubbed.address.parent.exists()

    result = run("resume", "--json").json
    assert (result["verification"], stubbed.launches) == ("verified", [1, 1])
    assert result["usage"]["input_tokens"] == 2 * TOKENS_IN


def wait_for_command(process, word):
    while process.poll() is None:
        with suppress(psutil.Error):
            if any(word in p.cmdline() for p in psutil.Process(process.pid).children(True)):
                return
        time.sleep(0.1)
    pytest.fail(process.stderr.read().decode())


async def test_the_tool_server_is_private_and_takes_no_second_connection(stubbed, project):
    seen = []

    def respond(body):
        address = stubbed.address
        sockets = psutil.Process().net_connections("unix")
        ours = [s for s in sockets if s.laddr == str(address)]
        seen.append((address.parent.stat().st_mode & 0o777, len(ours)))
        return rate(4, 5)

    stubbed.says(respond)
    await repair(project, stubbed.spec, check=CHECK)
    assert seen == [(0o700, 1)]  # the connection, and no listener


async def test_an_agent_that_cannot_reach_the_tools_uses_the_text_form(
    stubbed, project, monkeypatch
):
    monkeypatch.setattr(tool_server, "_BRIDGE", project / "absent.py")
    tool, arguments = rate(4, 5)
    stubbed.says(json.dumps({"actions": [{"tool": tool, "arguments": arguments}]}))
    result = await repair(project, stubbed.spec, check=CHECK)
    assert result.verification == "verified"
    assert any("launched anew for each turn" in warning for warning in result.warnings)
    assert result.usage.input_tokens >= TOKENS_IN * len(stubbed.requests)


@pytest.mark.parametrize("stubbed", ["codex"], indirect=True)
async def test_without_codexs_log_the_usage_is_estimated(stubbed, project, monkeypatch):
    monkeypatch.setattr(AGENTS["codex"], "live_environment", {})
    monkeypatch.setattr(live, "LONG_SILENCE", 1)
    stubbed.says(rate(4, 3), rate(3, 5))
    result = await repair(project, stubbed.spec, check=CHECK)
    assert (result.verification, stubbed.launches) == ("verified", [2])
    assert result.usage.estimated
    assert any("did not report a turn's usage" in warning for warning in result.warnings)


async def test_react_still_uses_the_text_form(stubbed):
    stubbed.says(json.dumps({"actions": [{"tool": "finish", "arguments": {"answer": "391"}}]}))
    result = await mullover.solve("17 * 23?", models=stubbed.spec, technique="react")
    assert "391" in result.answer
    assert tools_in(stubbed.requests[0]) <= {"StructuredOutput"}
