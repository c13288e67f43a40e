"""A temporary `.git` for each worktree: one commit, under the user's nearest tag."""

import os
import re
from pathlib import Path
from threading import Lock

from mullover.workspace.index import Index
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import EMPTY_TREE, ObjectStore

# A fixed author and date, so that a tree has the same commit in every worktree and run.
_STAMP = "mullover <mullover@localhost> 946684800 +0000"
_CONFIG = "[user]\nname = mullover\nemail = mullover@localhost\n"


class History:
    """The git objects that all worktrees share, so that no other object store is mounted."""

    def __init__(self, store: ObjectStore, snapshot: Snapshot, folder: Path) -> None:
        self._store, self._snapshot = store, snapshot
        self._own = ObjectStore(folder)
        self.objects = folder / "objects"
        self._refs: dict[str, dict[str, str]] = {}
        self._lock = Lock()
        self._pack(EMPTY_TREE, snapshot.tree)

    def install(self, folder: Path, tree: str, *, index: Index, objects: Path) -> None:
        """Make `folder` a `.git` for `tree`. `objects` is our store's path in the sandbox."""
        excluded = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in self._snapshot.extras)
        files = {
            "HEAD": "ref: refs/heads/main\n",
            "config": _CONFIG,
            "objects/info/alternates": f"{objects}\n",
            "info/attributes": (self._own.path / "info/attributes").read_text(),
            "info/exclude": "".join(f"/{path}\n" for path in excluded) + "__pycache__/\n",
            **self._commit(tree),
        }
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
        body = os.fsencode(f"{header}\n\nSnapshot\n")
        oid = self._own.git("hash-object", "-w", "-t", kind, "--stdin", stdin=body)
        return oid.decode().strip()
