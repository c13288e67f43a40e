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
    """Its standard output. Raises `CalledProcessError` unless the exit status is in `ok`."""
    # Inside a git hook, GIT_DIR and its kin would aim every command at the user's repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    fixed = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *args],
            cwd=cwd,
            env={**inherited, **fixed, **(env or {})},
            input=stdin,
            capture_output=True,
            # Ctrl-C is ours to handle; it must not break a command halfway.
            start_new_session=True,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise ConfigError("git was not found on PATH. Install it to work on code.") from None
    if done.returncode not in ok:
        raise subprocess.CalledProcessError(done.returncode, done.args, done.stdout, done.stderr)
    return done.stdout
