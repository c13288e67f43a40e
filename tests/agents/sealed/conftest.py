"""These run only from test_sealed.py, in a network namespace that has nothing but loopback."""

import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.agent_stubs import MessagesStub, ResponsesStub
from tests.support.bugs import FILES
from tests.support.launches import CHECK_FILE, StubbedAgent
from tests.support.projects import write
from tests.support.seal import raise_loopback

WHEELS = Path(sys.prefix) / "agents"


@pytest.fixture(autouse=True)
def only_loopback():
    raise_loopback()


@pytest.fixture
def agents(monkeypatch, tmp_path_factory, sealed, only_loopback):
    """The real binaries, each pointed at its stub, with a dummy key."""
    folder = tmp_path_factory.mktemp("agents")
    with MessagesStub() as claude, ResponsesStub() as codex:
        provider = (
            f'{{name="stub",base_url="{codex.url}/v1",env_key="STUB_KEY",wire_api="responses"'
        )
        settings = [
            *(
                'model_provider="stub"',
                "analytics.enabled=false",
                "check_for_update_on_startup=false",
            ),
            f"model_providers.stub={provider},request_max_retries=0,stream_max_retries=0}}",
        ]
        flags = shlex.join(f"--config={setting}" for setting in settings)
        (wrapper := folder / "codex").write_text(
            f'#!/bin/sh\n[ "$1" = exec ] && shift && set -- exec {flags} "$@"\n'
            f'exec {WHEELS}/codex_cli_bin/bin/codex "$@"\n'
        )
        wrapper.chmod(0o755)
        for name, value in {
            "MULLOVER_CLAUDE_BIN": WHEELS / "claude_agent_sdk/_bundled/claude",
            "MULLOVER_CODEX_BIN": wrapper,
            # Codex sets up no sandbox helper in a HOME that lies in the temporary folder.
            "TMPDIR": tmp_path_factory.mktemp("tmp"),
            "ANTHROPIC_BASE_URL": claude.url,
            **dict.fromkeys(("ANTHROPIC_API_KEY", "STUB_KEY"), "dummy"),
            **dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"), 1),
        }.items():
            monkeypatch.setenv(name, str(value))
        yield SimpleNamespace(claude=claude, codex=codex)


@pytest.fixture(params=["claude-code", "codex"])
def stubbed(request, agents):
    return StubbedAgent(request.param, getattr(agents, request.param.removesuffix("-code")))


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"prices.py": FILES["prices.py"]} | CHECK_FILE)
