"""Running git."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from mullover.core.errors import ConfigError
from mullover.core.text import headline

# Inside a git hook, GIT_DIR and the like would point every command at the user's repository.
_KEPT = ("GIT_CONFIG_", "GIT_AUTHOR_", "GIT_COMMITTER_")
_NO_WORK_TREE = (b"not a git repository (or any", b"must be run in a work tree")


class RepositoryRefused(ConfigError):
    """There is a repository, and git will not use it: its owner or its settings are wrong."""


def git(
    *args: str,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    ok: tuple[int, ...] = (0,),
) -> bytes:
    """Run git and return its stdout. Raise `CalledProcessError` unless the status is in `ok`."""
    inherited = {n: v for n, v in os.environ.items() if n[:4] != "GIT_" or n.startswith(_KEPT)}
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


def git_as_user(*args: str, cwd: Path, env: Mapping[str, str]) -> None:
    """Run git as the user would, so that hooks and a passphrase prompt have their terminal."""
    local = git("rev-parse", "--local-env-vars", cwd=cwd).decode().split()
    inherited = {n: v for n, v in os.environ.items() if n not in local or n.startswith(_KEPT)}
    with tempfile.TemporaryFile() as log:  # not a pipe, which a hook's background job holds open
        done = subprocess.run(
            ["git", *args],
            cwd=cwd,
            env={**inherited, **env},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        if done.returncode == -signal.SIGINT:
            raise KeyboardInterrupt
        if done.returncode:
            log.seek(0)
            raise subprocess.CalledProcessError(done.returncode, done.args, b"", log.read())


def fields_by_path(listing: bytes) -> dict[str, list[str]]:
    """Parse the output of `ls-tree -z` or `ls-files --stage -z`."""
    rows = (row.split("\t", 1) for row in os.fsdecode(listing).split("\0")[:-1])
    return {path: fields.split() for fields, path in rows}


def complaint(error: subprocess.CalledProcessError) -> str:
    """Return what git said, on one line. It often names the cure."""
    return headline(error.stderr.decode(errors="replace"), 800)


def top_level(folder: Path) -> Path | None:
    """Return the top of the work tree around `folder`. Raise if git refuses it."""
    try:
        return Path(os.fsdecode(git("rev-parse", "--show-toplevel", cwd=folder).rstrip(b"\n")))
    except subprocess.CalledProcessError as error:
        if any(words in error.stderr for words in _NO_WORK_TREE):
            return None
        raise RepositoryRefused(f"git refuses {folder}. It says: {complaint(error)}") from None


def ignored_among(top: Path, paths: Iterable[str]) -> set[str]:
    """Return the paths that git ignores. It gives up at one behind a link or in a submodule."""
    names = os.fsencode("".join(f"{path}\0" for path in paths))
    env = {"GIT_LITERAL_PATHSPECS": "0"}  # check-ignore refuses the setting
    found = git("check-ignore", "--stdin", "-z", cwd=top, env=env, stdin=names, ok=(0, 1, 128))
    return set(os.fsdecode(found).split("\0")[:-1])


def quoted(folder: Path) -> str:
    """Quote a path for one of git's lists, where a colon would end it."""
    return '"{}"'.format(str(folder).replace("\\", "\\\\").replace('"', '\\"'))
