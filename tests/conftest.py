"""Every test gets a fresh HOME and sees no key, agent or configuration of the developer's."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, so that a failure is the same on every machine, and with no limit on time.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_MODEL_VARIABLE = re.compile(
    r"(ANTHROPIC|CLAUDE|CODEX|OPENAI|OPENROUTER|OLLAMA|GOOGLE|GEMINI|MULLOVER|XDG)"
)
_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))


@pytest.fixture(autouse=True)
def sealed(monkeypatch, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in filter(_MODEL_VARIABLE.match, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("MULLOVER_HOME", str(home / "mullover"))
    monkeypatch.setenv("PATH", _path_without_agents(home))
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture
def model_cache(monkeypatch, sealed):
    """Share the real cache, so that a model is downloaded and converted only once."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(_CACHE))


def _path_without_agents(home):
    agents = {"claude", "codex"}
    folders = []
    for number, folder in enumerate(map(Path, os.get_exec_path())):
        if any(os.path.lexists(folder / agent) for agent in agents):
            programs = [program for program in folder.iterdir() if program.name not in agents]
            folder = home / f"bin{number}"
            folder.mkdir()
            for program in programs:
                (folder / program.name).symlink_to(program)
        folders.append(str(folder))
    return os.pathsep.join(folders)


@pytest.fixture
def no_waiting(monkeypatch):
    """Retries follow at once."""
    monkeypatch.setattr("mullover.runtime.client.FIRST_WAIT", 0)
