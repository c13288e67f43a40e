"""Reading the user's git history."""

import io
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.text import headline
from mullover.workspace.git import git, quoted, top_level
from mullover.workspace.store import SUBMODULE_MODE, GitObject, ObjectStore

MAX_COMMITS = 20_000
_SHA1_DIGITS = 40
_RAW_CHANGE = re.compile(rb":\d+ \d+ (\w+) (\w+) \w+\0([^\0]+)\0")

Graph = dict[str, list[str]]
"""The parents of each commit, with parents listed before their children."""


class Commit(Frozen):
    author: str
    date: str
    message: str


def head_of(root: Path) -> str:
    """Return the commit that is checked out, or nothing if a store could not read it."""
    head = _resolved(root, "HEAD")
    return head if len(head) == _SHA1_DIGITS else ""


def good_commit(root: Path | None, rev: str) -> str:
    """Return the id of the commit that `--since` names. Raise if no bisection can start there."""

    def refusal(fault: str) -> ConfigError:
        return ConfigError(f"--since {headline(rev)}: {fault}")

    if not rev.strip() or rev.startswith(("-", "^")) or not rev.isprintable():
        raise refusal("that is no revision. Name a commit, a tag or a branch, such as HEAD~20.")
    if not (root and top_level(root) and _resolved(root, "HEAD")):
        raise refusal("this folder has no git history. Drop --since, or name one with --repo.")
    if not (head := head_of(root)):
        raise refusal("a SHA-256 repository cannot be bisected. Drop --since.")
    if _ask(root, "config", "--get-regexp", r"^remote\..*\.promisor$", "true"):
        raise refusal("this is a partial clone, which lacks the old files. Use a full clone.")
    is_shallow = _ask(root, "rev-parse", "--is-shallow-repository") == "true"
    cure = "This clone is shallow: run `git fetch --unshallow`." if is_shallow else ""
    # In two steps, since a suffix would become part of the pattern in `:/text`.
    if not (named := _resolved(root, rev, "")) or not (commit := _resolved(root, named)):
        raise refusal(f"git knows no such commit. {cure or 'See `git log --oneline`.'}")
    if (base := _ask(root, "merge-base", commit, head)) != commit:
        cure = cure or (f"Try {base[:10]}, where the two part." if base else "Name one that is.")
        raise refusal(f"it is not an ancestor of HEAD. {cure}")
    if int(_ask(root, "rev-list", "--count", f"{commit}..{head}", "--") or 0) > MAX_COMMITS:
        raise refusal(f"over {MAX_COMMITS:,} commits follow it. Name a later one.")
    return commit


@dataclass(frozen=True)
class Commits:
    """Reads the user's objects through our own store, so that none of their settings apply."""

    store: ObjectStore
    root: Path
    head: str
    objects: tuple[Path, ...]
    """The repository's folder of objects, then those that it borrows from."""
    shallow: Path
    """The list of a shallow clone's oldest commits. It need not exist."""

    @classmethod
    def open(cls, store: ObjectStore, root: Path, head: str) -> "Commits | None":
        """Return the history that leads to `head`, or None if it is not there."""
        if not head or not root.is_dir() or _resolved(root, head) != head:
            return None
        own, shallow = (
            (root / _ask(root, "rev-parse", "--git-path", name)).resolve()
            for name in ("objects", "shallow")
        )
        return cls(store, root, head, tuple(dict.fromkeys(_with_alternates(own))), shallow)

    def refs(self) -> str:
        """Return the tags and branches that HEAD contains, in the form of `packed-refs`."""
        form = "--format=%(objectname) %(refname)"
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        listed = _ask(self.root, "for-each-ref", form, f"--merged={self.head}", *kinds)
        return listed and f"{listed}\n"

    def descendants(self, commit: str) -> Graph:
        """Return the commit, and all that lead from it to HEAD."""
        return {commit: []} | self._graph("--ancestry-path", self.head, f"^{commit}")

    def merged_by(self, merge: str, parents: list[str]) -> Graph:
        """Return the merge, and the commits that it adds to these parents."""
        return self._graph(merge, *(f"^{parent}" for parent in parents))

    def describe(self, commit: str) -> Commit:
        shown = self._git("show", "--no-patch", "--format=%an%n%as%n%B", commit, "--")
        author, date, message = shown.decode(errors="replace").split("\n", 2)
        return Commit(author=author, date=date, message=message.strip())

    def versions(self, commits: int) -> dict[str, str]:
        """Return the path of each blob that the latest commits added or replaced, newest first."""
        raw = ("--raw", "-z", "-m", "--no-renames", "--no-abbrev", "--format=")
        listed = self._git("log", *raw, f"--max-count={commits}", self.head, "--", ok=(0, 128))
        return {
            oid.decode(): os.fsdecode(path)
            for old, new, path in _RAW_CHANGE.findall(listed)
            for oid in (new, old)
            if oid.strip(b"0")
        }

    def blobs(self, oids: Iterable[str], max_bytes: int) -> Iterator[tuple[str, bytes]]:
        """Yield those of the blobs that are present, and no larger than `max_bytes`."""
        rows = self._git("cat-file", "--batch-check", stdin=_lines(oids)).decode().splitlines()
        present = (row.split() for row in rows if " blob " in row)
        sizes = {oid: int(size) for oid, _, size in present if int(size) <= max_bytes}
        stream = io.BytesIO(self._git("cat-file", "--batch", stdin=_lines(sizes)))
        for oid, size in sizes.items():
            stream.readline()
            yield oid, stream.read(size + 1)[:-1]

    def check_out(self, commit: str, onto: str, keep: Callable[[str], bool]) -> str:
        """Return the tree `onto` with its tracked files as they were at `commit`.

        As under `git checkout`, untracked files and submodules stay. So do those to `keep`.
        """
        untracked = {path for path, old, _, _ in self._changes(self.head, onto) if not old}
        files = {
            path: GitObject(mode, oid) if mode else None
            for path, _, mode, oid in self._changes(onto, commit)
            if (mode or path not in untracked) and _is_plain(path, mode) and not keep(path)
        }
        if blobs := _lines(file.oid for file in files.values() if file):
            pack = ("pack-objects", "--quiet", "--window=0", "objects/pack/pack")
            self._git(*pack, stdin=blobs)
        return self.store.with_objects(onto, files)

    def _changes(self, old: str, new: str) -> Iterator[tuple[str, bool, str | None, str]]:
        """Yield each path that differs, whether `old` has it, and its mode and id in `new`."""
        fields = self._git("diff-tree", "-r", "-z", old, new).split(b"\0")[:-1]
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, oid, status = facts.decode().split()
            yield os.fsdecode(path), status != "A", None if status == "D" else mode, oid

    def _graph(self, *revisions: str) -> Graph:
        listed = self._git("rev-list", "--parents", "--topo-order", "--reverse", *revisions, "--")
        return {
            commit: parents for commit, *parents in map(str.split, listed.decode().splitlines())
        }

    def _git(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        env = {
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(self.objects[0]),
            "GIT_SHALLOW_FILE": str(self.shallow),
        }
        return self.store.git(*args, stdin=stdin, env=env, ok=ok)


def _lines(oids: Iterable[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()


def _is_plain(path: str, mode: str | None) -> bool:
    return mode != SUBMODULE_MODE and {"..", ".git"}.isdisjoint(path.lower().split("/"))


def _with_alternates(objects: Path, depth: int = 5) -> Iterator[Path]:
    yield objects
    if depth and (listed := objects / "info/alternates").is_file():
        for line in os.fsdecode(listed.read_bytes()).splitlines():
            if line and (other := (objects / line).resolve()).is_dir():
                yield from _with_alternates(other, depth - 1)


def _resolved(root: Path, rev: str, suffix: str = "^{commit}") -> str:
    return _ask(root, "rev-parse", "--verify", "--quiet", rev + suffix)


def _ask(root: Path, *args: str) -> str:
    """Return git's answer, or nothing if it fails. A partial clone fetches nothing for it."""
    try:
        return os.fsdecode(git(*args, cwd=root, env={"GIT_ALLOW_PROTOCOL": ""})).rstrip("\n")
    except subprocess.CalledProcessError:
        return ""
