"""Choosing and launching an agent, with shell scripts in the place of the binaries."""

import json
import sys
from pathlib import Path

import pytest

import mullover
from mullover import Budget, ConfigError, ProviderError
from mullover.models.spec import default_specs
from tests.support.projects import write


@pytest.fixture
def fake(tmp_path, monkeypatch):
    def install(program, script):
        (write(tmp_path, {program: f"#!/bin/sh\n{script}\n"}) / program).chmod(0o755)
        monkeypatch.setenv(f"MULLOVER_{program.upper()}_BIN", str(tmp_path / program))

    return install


def printing(**result):
    return f"echo '{json.dumps({'type': 'result', 'subtype': 'success', **result})}'"


def test_logged_in_agents_come_before_keys_and_keys_before_the_local_model(fake, monkeypatch):
    assert default_specs() == ["local"]
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    fake("claude", "exit 1")
    assert default_specs()[0].startswith("openai:")
    fake("codex", "exit 0")
    assert default_specs() == ["codex"]
    fake("claude", "exit 0")
    assert default_specs() == ["claude-code", "codex"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (printing(is_error=True, result="You have hit your usage limit"), "limit to reset"),
        ("echo 'unknown option --safe-mode' >&2; exit 1", "unknown option.*up to date"),
    ],
)
async def test_a_failure_names_its_cause_and_cure(fake, script, message):
    fake("claude", script)
    with pytest.raises(ProviderError, match=message):
        await mullover.solve("Why?", models="claude-code")


async def test_an_agent_that_calls_mullover_cannot_have_it_call_an_agent(fake, tmp_path):
    inner = f"{sys.executable} -m mullover solve Why -c 2>{tmp_path}/said >/dev/null"
    fake("claude", f"{inner}\n{printing(result='Done.')}")
    assert (await mullover.solve("Why?", models="claude-code")).answer == "Done."
    assert "recurse without end" in (tmp_path / "said").read_text()


async def test_the_cost_that_an_agent_reports_counts_against_the_cap(fake):
    usage = {"m": {"inputTokens": 9, "outputTokens": 1}}
    fake("claude", printing(result="Answer: 1", total_cost_usd=0.4, modelUsage=usage))
    options = {"technique": "vote", "budget": Budget(max_cost=1), "concurrency": 1}
    result = await mullover.solve("Why?", models="claude-code", **options)
    assert (result.stop_reason, result.usage.cost_usd, result.final) == ("budget", 0.8, "1")


async def test_a_launch_that_failed_after_doing_work_is_charged(fake):
    fake("claude", printing(is_error=True, result="Broken", modelUsage={"m": {"inputTokens": 9}}))
    with pytest.raises(ProviderError) as caught:
        await mullover.solve("Why?", models="claude-code")
    usage = mullover.load(caught.value.run_id).usage
    assert (usage.input_tokens > 0, usage.estimated) == (True, True)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("claude", "API Error: Server is temporarily limiting requests (not your usage limit)"),
        ("codex", "Selected model is at capacity. Please try a different model."),
    ],
)
async def test_a_brief_throttle_is_retried(fake, tmp_path, no_waiting, program, message):
    if program == "claude":
        failure, success = printing(is_error=True, result=message), printing(result="Done.")
    else:
        failure = f"echo '{json.dumps({'type': 'turn.failed', 'error': {'message': message}})}'"
        said = {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}
        success = f"""echo '{json.dumps(said)}'; echo '{{"type": "turn.completed"}}'"""
    listing = """[ "$1" = debug ] && echo '{"models": [{}]}' && exit"""
    fake(program, f"{listing}\nif mkdir {tmp_path}/tried; then {failure}; else {success}; fi")
    result = await mullover.solve("Why?", models=program.replace("claude", "claude-code"))
    assert (result.answer, result.usage.calls) == ("Done.", 2)


def test_codex_needs_no_log_in_for_a_provider_of_the_users_own(fake):
    fake("codex", "exit 1")
    config = 'model_provider = "own"\n[model_providers.own]\nname = "Own"\n'
    write(Path.home(), {".codex/config.toml": config})
    assert default_specs() == ["codex"]
    write(Path.home(), {".codex/config.toml": config + "requires_openai_auth = true"})
    assert default_specs() == ["local"]


async def test_settings_that_cannot_be_read_stop_the_run_before_any_launch(fake, tmp_path):
    fake("claude", f"touch {tmp_path}/launched")
    write(Path.home(), {".claude/settings.json": '{"env": '})
    with pytest.raises(ConfigError, match=r"settings\.json cannot be read"):
        await mullover.solve("Why?", models="claude-code")
    assert not (tmp_path / "launched").exists()
