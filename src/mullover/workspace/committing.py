"""Committing a patch, and nothing else, in the user's repository.

The patch is merged three times: into HEAD for the commit, into the index, and (by `apply`) into the
files. So what was staged stays staged, and what was not stays unstaged, even within one file.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mullover.core.errors import ConfigError
from mullover.core.paths import folders_above
from mullover.core.text import shorten, some_of, without_colour
from mullover.workspace.apply import (
    Aborted,
    Conflict,
    File,
    FileChange,
    Overlap,
    changing,
    merge,
    on_disk,
)
from mullover.workspace.checkout import Checkout
from mullover.workspace.git import git_as_user, quoted, top_level
from mullover.workspace.snapshot import work_tree
from mullover.workspace.store import ObjectStore

_HOOK_OUTPUT = 4000  # characters


@dataclass(frozen=True)
class PlannedCommit:
    """Paths are relative to the top of the checkout."""

    checkout: Checkout
    parent: str
    new_branch: str | None
    files: dict[str, File | None]
    """What the commit changes. Empty if HEAD holds the patch already."""
    staged: dict[str, File | None]
    """The same paths in the user's index afterwards."""
    with_own_work: set[str]
    """The patch's files that also have changes of the user's, staged or not."""

    def make(self, message: str) -> str:
        """Commit under the user's identity and hooks, and return the commit's id.

        The files must be written already, since hooks read them. On failure, git is as it was.
        """
        checkout = self.checkout
        with _as_conflict(), ExitStack() as undo:
            if self.new_branch:
                self._switch(self.new_branch, undo)
            commit = self._commit(message, undo)
            rewritten = self._rewritten_by_hooks(commit)
            checkout.stage(self.staged | rewritten)
            undo.pop_all()
        return commit

    def _switch(self, branch: str, undo: ExitStack) -> None:
        """Move HEAD to a new branch. Unlike `git switch`, this runs no checkout hook."""
        git, ref, old = self.checkout.git, f"refs/heads/{branch}", self.checkout.branch
        git("update-ref", "-m", "branch: Created from HEAD", ref, self.parent, "")
        undo.callback(git, "update-ref", "-d", ref)
        # In these words, which `git switch -` looks for.
        reason = f"checkout: moving from {old or self.parent} to {branch}"
        git("symbolic-ref", "-m", reason, "HEAD", ref)
        if old:
            undo.callback(git, "symbolic-ref", "HEAD", f"refs/heads/{old}")
        else:
            undo.callback(git, "update-ref", "--no-deref", "HEAD", self.parent)

    def _commit(self, message: str, undo: ExitStack) -> str:
        """Commit from an index of its own, as `git commit --only` does."""
        checkout = self.checkout
        with tempfile.TemporaryDirectory(prefix="mullover-") as scratch:
            index, text = Path(scratch, "index"), Path(scratch, "message")
            text.write_text(message, encoding="utf-8")
            with suppress(FileNotFoundError):  # a copy knows which files are sparse or unchanged
                shutil.copy2(checkout.git_path("index"), index)
            own = checkout.with_env(GIT_INDEX_FILE=str(index))
            own.git("read-tree", "--reset", self.parent)
            own.stage(self.files)
            if checkout.resolve("HEAD") != self.parent:
                raise Aborted("HEAD moved meanwhile", "Try again.")
            command = ("commit", "--quiet", "--cleanup=whitespace", "--file", str(text))
            try:
                git_as_user("-c", "i18n.commitEncoding=UTF-8", *command, cwd=own.top, env=own.env)
            except BaseException:
                # An interrupt may come after the commit, as during a post-commit hook.
                if checkout.resolve("HEAD^{tree}") == own.ask("write-tree"):
                    self._take_back(checkout.resolve("HEAD"))
                raise
        undo.callback(self._take_back, commit := checkout.resolve("HEAD"))
        return commit

    def _take_back(self, commit: str) -> None:
        self.checkout.git("update-ref", "-m", "mullover: undo", "HEAD", self.parent, commit)

    def _rewritten_by_hooks(self, commit: str) -> dict[str, File | None]:
        """Return what a formatter changed. Raise if a hook added anything but the patch."""
        names = self.checkout.rows("diff-tree", "-r", "--name-only", "-z", self.parent, commit)
        held = self.checkout.committed(commit, self.files)
        rewritten = {p: held.get(p) for p, file in self.files.items() if held.get(p) != file}
        if foreign := (names - self.files.keys()) | (rewritten.keys() & self.with_own_work):
            raise Conflict(
                f"A git hook added changes in {some_of(sorted(foreign))} that are not the patch's, "
                "so the commit was undone. Stash your own work first, or apply without a commit."
            )
        return rewritten


def plan_commit(
    store: ObjectStore, root: Path, patch: Mapping[str, FileChange], branch: str | None
) -> PlannedCommit:
    """Work out the commit, and raise if it cannot be made. This writes nothing."""
    if not (top_level(root) and (top := work_tree(root))):
        raise ConfigError(f"{root} is not in a git repository. Apply the patch without a commit.")
    patch = {(root / path).relative_to(top).as_posix(): change for path, change in patch.items()}
    with _as_conflict(), _without_writes(checkout := Checkout(top)) as reader:
        if branch is not None:
            reader.require_new_branch(branch)
        reader.require_ready()
        _require_one_repository(top, patch)
        parent = reader.resolve("HEAD")
        head, index = reader.committed(parent, patch), reader.staged(patch)
        commit, staged = {}, {}
        for path, change in patch.items():
            old = head.get(path)
            # Git leaves the line ends alone in a file that was committed with CRLF.
            if not (old and b"\r\n" in old.content):
                change = FileChange(*(reader.cleaned(path, file) for file in change))
            entry = index.get(path)
            if entry and not (old or entry.content):  # by `git add --intent-to-add`
                entry = None
            try:
                commit[path] = FileChange(old, merge(store, change, old))
                staged[path] = merge(store, commit[path], entry)
            except Overlap:
                raise Conflict(
                    f"The patch cannot be told apart from other changes to {path}: HEAD or the "
                    "index differs from the run's files where the patch changes them. Nothing was "
                    "changed. Commit your own work first, or apply the patch without a commit."
                ) from None
        paths = changing(commit)
        return PlannedCommit(
            checkout,
            parent,
            branch,
            files={path: commit[path].new for path in paths},
            staged={path: staged[path] for path in paths},
            with_own_work={
                path
                for path in paths
                if index.get(path) not in commit[path]
                or _content(reader.cleaned(path, on_disk(top, path)))
                not in map(_content, commit[path])
            },
        )


def _content(file: File | None) -> bytes | None:
    return file.content if file else None


def _require_one_repository(top: Path, patch: Mapping[str, FileChange]) -> None:
    for folder in {folder for path in patch for folder in folders_above(path) if folder}:
        if (top / folder / ".git").exists():
            raise Conflict(
                f"The patch changes {folder}, which is a repository of its own, so one commit "
                "cannot hold it. Apply it without a commit."
            )


@contextmanager
def _without_writes(checkout: Checkout) -> Iterator[Checkout]:
    """Yield the checkout, with new objects going to a folder that is thrown away."""
    objects = quoted(checkout.git_path("objects"))
    with tempfile.TemporaryDirectory(prefix="mullover-") as scratch:
        yield checkout.with_env(
            GIT_OBJECT_DIRECTORY=scratch, GIT_ALTERNATE_OBJECT_DIRECTORIES=objects
        )


@contextmanager
def _as_conflict() -> Iterator[None]:
    try:
        yield
    except subprocess.CalledProcessError as error:
        said = without_colour(error.stderr.decode(errors="replace")).strip()
        raise Aborted(
            "git or one of its hooks refused the commit",
            f"Fix that, or apply the patch without a commit.\n{shorten(said, _HOOK_OUTPUT)}",
        ) from None
    except OSError as error:
        raise Aborted(f"The commit could not be made ({error})") from None
