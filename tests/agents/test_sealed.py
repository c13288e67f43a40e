"""Runs the tests of the real Claude Code and Codex, with an empty environment and no network."""

import sys
from pathlib import Path

import pytest

from tests.support.seal import run_sealed, sealed_files


@sealed_files(__file__)
def test_with_the_real_binaries(file):
    if not Path(sys.prefix, "agents").is_dir():
        pytest.skip("`make test` installs the agents' wheels")
    run_sealed(file)
