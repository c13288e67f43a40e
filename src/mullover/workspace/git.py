"""Running git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mullover.core.errors import ConfigError


def git(
    *args: str,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    ok: tuple[int, ...] = (0,),
) -> bytes:
    """Run git and return its stdout. Raise `CalledProcessError` unless the status is in `ok`."""
    # Inside a git hook, GIT_DIR and the like would point every command at the user's repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    fixed = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *args],
            cwd=cwd,
            env={**inherited, **fixed, **(env or {})},
            input=stdin,
            capture_output=True,
            # mullover handles Ctrl-C, which must not interrupt git halfway.
            start_new_session=True,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise ConfigError("git was not found on PATH. Install it to work on code.") from None
    if done.returncode not in ok:
        raise subprocess.CalledProcessError(done.returncode, done.args, done.stdout, done.stderr)
    return done.stdout
