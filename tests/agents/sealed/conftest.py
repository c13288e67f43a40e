"""These run only from test_sealed.py, in a network namespace that has nothing but loopback."""

import fcntl
import shlex
import socket
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.agent_stubs import MessagesStub, ResponsesStub

WHEELS = Path(sys.prefix) / "agents"
_SET_FLAGS, _UP = 0x8914, 1


@pytest.fixture(autouse=True)
def only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH14x", b"lo", _UP))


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
            "ANTHROPIC_BASE_URL": claude.url,
            **dict.fromkeys(("ANTHROPIC_API_KEY", "STUB_KEY"), "dummy"),
            **dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"), 1),
        }.items():
            monkeypatch.setenv(name, str(value))
        yield SimpleNamespace(claude=claude, codex=codex)
