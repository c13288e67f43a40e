"""A throw-away `.git` for each copy: one commit, under the user's nearest tag."""

import os
import re
from pathlib import Path
from threading import Lock

from mullover.workspace.git import git
from mullover.workspace.index import Index
from mullover.workspace.snapshot import Snapshot, work_tree
from mullover.workspace.store import EMPTY_TREE, ObjectStore

# A fixed author and date, so that a tree has the same commit in every slot and run.
_STAMP = "mullover <mullover@localhost> 946684800 +0000"
_CONFIG = "[user]\nname = mullover\nemail = mullover@localhost\n"


class History:
    """Keeps the objects that all copies borrow, so neither the store nor the user's is shown."""

    def __init__(self, store: ObjectStore, snapshot: Snapshot, folder: Path) -> None:
        self._store, self._snapshot = store, snapshot
        self._own = ObjectStore(folder)
        self.objects = folder / "objects"
        self._tag = _nearest_tag(snapshot.root)
        self._refs: dict[str, dict[str, str]] = {}
        self._lock = Lock()
        self._pack(EMPTY_TREE, snapshot.tree)

    def install(self, folder: Path, tree: str, *, index: Index, objects: Path) -> None:
        """Make `folder` a `.git` with `tree` checked out. A command finds ours at `objects`."""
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
                if self._tag:
                    header = f"object {commit}\ntype commit\ntag {self._tag}\ntagger {_STAMP}"
                    refs[f"refs/tags/{self._tag}"] = self._write("tag", header) + "\n"
                self._refs[tree] = refs
            return self._refs[tree]

    def _pack(self, old: str, new: str) -> None:
        """Take over the objects that `new` has in place of those of `old`."""
        oids = [new, *(node.oid for node in self._store.changes(old, new).values() if node)]
        command = ("pack-objects", "--quiet", "--window=0", f"{self.objects}/pack/pack")
        self._store.git("-c", "core.fsync=none", *command, stdin="\n".join([*oids, ""]).encode())

    def _write(self, kind: str, header: str) -> str:
        body = os.fsencode(f"{header}\n\nSnapshot\n")
        return (
            self._own.git("hash-object", "-w", "-t", kind, "--stdin", stdin=body).decode().strip()
        )


def _nearest_tag(root: Path) -> str:
    if work_tree(root) != root:
        return ""
    return os.fsdecode(git("describe", "--tags", "--abbrev=0", cwd=root, ok=(0, 128))).strip()
