"""Setting up Claude Code or Codex to call mullover."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from mullover.core.errors import ConfigError, suggest
from mullover.core.text import headline
from mullover.models.agents import AGENTS
from mullover.runtime.runs import home

PLUGIN = Path(__file__).parent / "plugin"
# An absolute path, since an agent's PATH may not include mullover's environment.
_SERVER = [sys.executable, "-P", "-m", "mullover", "mcp"]


def install(name: str) -> str:
    """Set up an agent, or update its set-up, and return a message for the user."""
    if name not in AGENTS:
        raise ConfigError(f"There is no agent {name!r}. {suggest(name, AGENTS)}")
    if not (binary := AGENTS[name].binary()):
        raise ConfigError(AGENTS[name].missing())
    try:
        return _claude_code(binary) if name == "claude-code" else _codex(binary)
    except OSError as error:
        raise ConfigError(f"{name} could not be set up: {error}. Check the permissions.") from None


def _claude_code(binary: str) -> str:
    folder = home() / "plugin"
    shutil.copytree(PLUGIN, folder, dirs_exist_ok=True)
    server = {"command": _SERVER[0], "args": _SERVER[1:]}
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"mullover": server}}))
    _run(binary, "plugin", "marketplace", "add", str(folder))
    # Claude Code keeps a copy, which it would not replace at the same version.
    _run(binary, "plugin", "uninstall", "mullover@mullover", may_fail=True)
    _run(binary, "plugin", "install", "mullover@mullover")
    return 'The plugin is installed. In a new session, try: /tot debug "the symptom"'


def _codex(binary: str) -> str:
    _run(binary, "mcp", "add", "mullover", "--", *_SERVER)
    shutil.copytree(PLUGIN / "skills", Path.home() / ".agents/skills", dirs_exist_ok=True)
    return 'The server and the skill are installed. In a new session, try: $tot debug "the symptom"'


def _run(*command: str, may_fail: bool = False) -> None:
    process = subprocess.run(command, input="", capture_output=True, text=True, errors="replace")
    if process.returncode and not may_fail:
        cause = headline(process.stderr or process.stdout, 300)
        raise ConfigError(f"`{' '.join(command[:3])}` failed: {cause} Update the agent, and retry.")
