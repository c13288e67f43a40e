"""A temporary `.git` for each worktree: one commit under the user's nearest tag, or their history.

Of the user's own `.git` it uses objects and refs alone: no configuration, remote, hook or reflog.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from threading import Lock

from mullover.core.paths import SECRET_GLOBS
from mullover.workspace.commits import Commits
from mullover.workspace.index import Index
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import EMPTY_TREE, ObjectStore

# A fixed author and date, so that a tree has the same commit in every worktree and run.
_STAMP = "mullover <mullover@localhost> 946684800 +0000"
_CONFIG = "[user]\nname = mullover\nemail = mullover@localhost\n"


class GitFolders:
    """Writes each `.git`. They share a copy of the objects: the run's store is never mounted."""

    def __init__(self, store: ObjectStore, snapshot: Snapshot, folder: Path) -> None:
        self._store, self._snapshot = store, snapshot
        self._own = ObjectStore(folder)
        self.objects = folder / "objects"
        self._refs: dict[str, dict[str, str]] = {}
        self._lock = Lock()
        self._pack(EMPTY_TREE, snapshot.tree)

    def install(
        self,
        folder: Path,
        tree: str,
        index: Index,
        objects: Sequence[Path],
        commits: Commits | None,
    ) -> None:
        """Make `folder` a `.git` for `tree`. `objects` are paths in the sandbox, ours first.

        With `commits`, HEAD is the user's, and `tree` shows as staged changes to it.
        """
        excluded = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in self._snapshot.extras)
        files = {
            "HEAD": "ref: refs/heads/main\n",
            "config": _CONFIG,
            "objects/info/alternates": "".join(f"{path}\n" for path in objects),
            "info/attributes": (self._own.path / "info/attributes").read_text(),
            "info/exclude": "".join(f"/{path}\n" for path in excluded) + "__pycache__/\n",
        }
        own_refs = self._commit(tree)  # which also stores the tree's files
        if commits:
            files |= _real_refs(commits)
            # So that `git log -p` and `git show` do not print a secret that was once committed.
            files["info/attributes"] += "".join(f"{glob} -diff\n" for glob in SECRET_GLOBS)
        else:
            files |= own_refs
        (folder / "refs").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(os.fsencode(text))
        index.write(folder / "index")

    def _commit(self, tree: str) -> dict[str, str]:
        with self._lock:
            if tree not in self._refs:
                if tree != self._snapshot.tree:
                    self._pack(self._snapshot.tree, tree)
                commit = self._write("commit", f"tree {tree}\nauthor {_STAMP}\ncommitter {_STAMP}")
                refs = {"refs/heads/main": f"{commit}\n"}
                if tag := self._snapshot.tag:
                    header = f"object {commit}\ntype commit\ntag {tag}\ntagger {_STAMP}"
                    refs[f"refs/tags/{tag}"] = self._write("tag", header) + "\n"
                self._refs[tree] = refs
            return self._refs[tree]

    def _pack(self, old: str, new: str) -> None:
        """Copy the objects that are in `new` but not in `old`."""
        oids = [new, *(node.oid for node in self._store.changes(old, new).values() if node)]
        command = ("pack-objects", "--quiet", "--window=0", f"{self.objects}/pack/pack")
        self._store.git("-c", "core.fsync=none", *command, stdin="\n".join([*oids, ""]).encode())

    def _write(self, kind: str, header: str) -> str:
        return self._own.put(kind, os.fsencode(f"{header}\n\nSnapshot\n"))


def _real_refs(commits: Commits) -> dict[str, str]:
    shallow = {"shallow": commits.shallow.read_text()} if commits.shallow.exists() else {}
    return {"HEAD": f"{commits.head}\n", "packed-refs": commits.refs(), **shallow}
