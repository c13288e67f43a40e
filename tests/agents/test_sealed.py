"""Runs the tests of the real Claude Code and Codex, with an empty environment and no network."""

import subprocess
import sys
from pathlib import Path

import pytest

SEAL = ["unshare", "--map-root-user", "--net"]


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("sealed/test_*.py")), ids=lambda f: f.stem
)
def test_with_the_real_binaries(file):
    if not Path(sys.prefix, "agents").is_dir():
        pytest.skip("`make test` installs the agents' wheels")
    if sys.platform != "linux" or subprocess.run([*SEAL, "true"]).returncode:
        pytest.skip("there are no network namespaces here")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()), "LANG": "C.UTF-8"}
    command = [*SEAL, sys.executable, "-m", "pytest", "-q", "--tb=short", str(file)]
    ran = subprocess.run(command, env=env, capture_output=True, text=True, timeout=400)
    assert ran.returncode == 0, ran.stdout + ran.stderr
