"""A git work tree of the user's: its HEAD, its index, and whether it can take a commit."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from mullover.core.errors import ConfigError
from mullover.core.text import headline
from mullover.workspace.apply import Conflict, File
from mullover.workspace.git import fields_by_path, git
from mullover.workspace.store import LINK_MODE

_UNDER_WAY = {
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase or `git am`",
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
    "sequencer": "A cherry-pick or revert",
    "BISECT_LOG": "A bisection",
}


@dataclass(frozen=True)
class Checkout:
    """Paths are relative to `top`."""

    top: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def with_env(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    def git(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        return git(*args, cwd=self.top, env=self.env, stdin=stdin, ok=ok)

    def ask(self, *args: str) -> str:
        """Return git's answer, or nothing where it says no by status 1."""
        return os.fsdecode(self.git(*args, ok=(0, 1))).rstrip("\n")

    def rows(self, *args: str) -> list[str]:
        return os.fsdecode(self.git(*args)).split("\0")[:-1]

    def git_path(self, name: str) -> Path:
        return self.top / self.ask("rev-parse", "--git-path", name)

    def resolve(self, revision: str) -> str:
        return self.ask("rev-parse", "--verify", "--quiet", revision)

    @property
    def branch(self) -> str:
        """The branch that is checked out, or nothing on a detached HEAD."""
        return self.ask("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")

    def require_ready(self) -> None:
        """Raise unless a commit can be made now."""
        for name, operation in _UNDER_WAY.items():
            if self.git_path(name).exists():
                raise Conflict(
                    f"{operation} is under way in {self.top}. Finish or abort it first, "
                    "or apply the patch without a commit."
                )
        if self.git("ls-files", "--unmerged"):
            raise Conflict(f"{self.top} has unmerged files. Resolve them first: see `git status`.")
        if (lock := Path(f"{self.git_path('index')}.lock")).exists():
            raise Conflict(f"Another git is at work. Wait for it or, if none runs, remove {lock}.")
        if not self.resolve("HEAD"):
            raise Conflict(
                f"The branch {self.branch} has no commit yet, so the patch would not stand alone. "
                "Commit your files first."
            )
        try:
            for role in ("AUTHOR", "COMMITTER"):
                self.git("var", f"GIT_{role}_IDENT")
        except subprocess.CalledProcessError:
            raise ConfigError(
                "git does not know who you are. Set `git config user.name` and `user.email`."
            ) from None

    def require_new_branch(self, name: str) -> None:
        ref = f"refs/heads/{name}"
        is_reserved = name in ("HEAD", "@") or name.startswith("-") or "\0" in name
        if is_reserved or self.ask("check-ref-format", "--normalize", ref) != ref:
            raise ConfigError(
                f"--branch {headline(name)!r}: git allows no such name. Try one like fix/totals."
            )
        for other in self.ask("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").split():
            if f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/"):
                raise ConfigError(
                    f"--branch {name}: the branch {other} exists already. Choose another name, "
                    "or switch to that branch and use --commit."
                )

    def committed(self, commit: str, paths: Iterable[str]) -> dict[str, File]:
        rows = fields_by_path(self.git("ls-tree", "-r", "-z", commit, "--", *paths))
        return {path: self._read(mode, oid) for path, (mode, _, oid) in rows.items()}

    def staged(self, paths: Iterable[str]) -> dict[str, File]:
        rows = fields_by_path(self.git("ls-files", "--stage", "-z", "--", *paths))
        return {path: self._read(mode, oid) for path, (mode, oid, _) in rows.items()}

    def uncommitted(self) -> list[str]:
        """Return the paths that are staged, edited or untracked."""
        status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return [row[3:] for row in self.rows(*status)]

    def cleaned(self, path: str, file: File | None) -> File | None:
        """Return the file as `git add` would store it, after line-end conversion and filters."""
        if not file or file.mode == LINK_MODE:
            return file
        return self._read(file.mode, self._put(file, f"--path={path}"))

    def stage(self, files: Mapping[str, File | None]) -> None:
        """Set or remove these entries of the index, all at once."""
        absent = "0 " + "0" * len(self.resolve("HEAD"))
        entries = "".join(
            f"{f'{file.mode} {self._put(file)}' if file else absent}\t{path}\0"
            for path, file in sorted(files.items(), key=lambda item: bool(item[1]))
        )
        flagged = [row.split(" ", 1) for row in self.rows("ls-files", "-v", "-z", "--", *files)]
        self.git("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
        # A new entry has lost the flags by which a user hides local edits.
        for flag, tags in (("--assume-unchanged", "hs"), ("--skip-worktree", "Ss")):
            if paths := [path for tag, path in flagged if tag in tags and files.get(path)]:
                self.git("update-index", flag, "--", *paths)
        self.git("update-index", "-q", "--refresh", ok=(0, 1))

    def _put(self, file: File, conversion: str = "--no-filters") -> str:
        oid = self.git("hash-object", "-w", "--stdin", conversion, stdin=file.content)
        return oid.decode().strip()

    def _read(self, mode: str, oid: str) -> File:
        return File(mode, self.git("cat-file", "blob", oid))
