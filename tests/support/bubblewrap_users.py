"""A pytest plugin that lists the tests that launch bubblewrap, so that CI can rerun them without.

A wrapper goes first on PATH and notes each launch, so those by child processes count too.
"""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

_LAUNCHED = pytest.StashKey[Path]()


def pytest_addoption(parser):
    parser.addoption("--bubblewrap-users", type=Path, help="append the tests' ids to this file")


def pytest_load_initial_conftests(early_config):
    """Install the wrapper before any conftest.py can look for bwrap."""
    folder = Path(tempfile.mkdtemp(prefix="bwrap-"))
    early_config.add_cleanup(lambda: shutil.rmtree(folder))
    launched = early_config.stash[_LAUNCHED] = folder / "launched"
    if real := shutil.which("bwrap"):
        script = f'#!/bin/sh\n: >{shlex.quote(str(launched))}\nexec {shlex.quote(real)} "$@"\n'
        (folder / "bwrap").write_text(script)
        (folder / "bwrap").chmod(0o755)
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    launched = item.config.stash[_LAUNCHED]
    launched.unlink(missing_ok=True)
    result = yield
    # A test that takes the tier as a parameter has a case for each of the other tiers already.
    if launched.exists() and "bubblewrap" not in item.name.partition("[")[2]:
        with item.config.getoption("bubblewrap_users").open("a") as file:
            file.write(f"{item.nodeid}\n")
    return result
