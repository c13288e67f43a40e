"""Running a package's tests apart from mullover: no network, an empty environment, a fresh HOME."""

import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from confinement import for_untrusted_code

from bugs.cache import Cache

_SECONDS = 900  # a patch may loop for ever
_FLAGS = "-rp --tb=no --color=no --continue-on-collection-errors"
_DRIVER = re.compile(r"_sqlite\+\w+(?=::)")  # SQLAlchemy puts SQLite's version in a class's name


class PytestRun(NamedTuple):
    succeeded: bool
    passed: frozenset[str]
    seconds: float


def run_tests(command: str, root: Path, cache: Cache) -> PytestRun:
    """Run a pytest command in a tree from `built`, whose scratch folder becomes HOME."""
    environment = str(cache.environment)
    words = [*for_untrusted_code(root.parent), "--proc", "/proc", "--chdir", str(root)]
    words += ["--ro-bind", environment, environment, "--setenv", "PATH", cache.search_path]
    began = time.monotonic()
    try:
        done = subprocess.run(
            [*words, "sh", "-c", f"{command} {_FLAGS}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return PytestRun(False, frozenset(), _SECONDS)
    if done.stderr.startswith((b"bwrap:", b"prlimit:")):
        raise RuntimeError(f"The tests need bubblewrap. {done.stderr.decode(errors='replace')}")
    output = _DRIVER.sub("", done.stdout.decode(errors="replace"))
    passed = re.findall(r"^PASSED (.*)", output, re.MULTILINE)
    return PytestRun(done.returncode == 0, frozenset(passed), time.monotonic() - began)
