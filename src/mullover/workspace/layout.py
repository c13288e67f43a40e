"""The expected contents of a worktree: a git tree, plus the extras."""

from collections import defaultdict
from typing import Literal

from mullover.core.paths import folders_above
from mullover.workspace.extras import Extras
from mullover.workspace.store import EMPTY_TREE, FOLDER_MODE, GitObject, ObjectStore

Origin = GitObject | Literal["folder", "copied", "linked"]
"""What a path should hold: a file of the tree, a folder, or a copied or linked extra."""


class WorktreeLayout:
    def __init__(self, store: ObjectStore, extras: Extras, cwd: str, *, mounted: bool) -> None:
        self._store, self._tree = store, EMPTY_TREE
        self._tracked: dict[str, Origin] = {}
        self._extras: dict[str, Origin] = dict.fromkeys(extras.copied, "copied")
        self._extras |= dict.fromkeys(extras.shared, "folder" if mounted else "linked")
        self._extras |= dict.fromkeys([cwd, *extras.folders], "folder")
        for path in list(self._extras):
            self._extras |= dict.fromkeys(folders_above(path), "folder")
        self._inside: dict[str, set[str]] = defaultdict(set)
        for path in filter(None, self._extras):
            self._inside[path.rpartition("/")[0]].add(path)

    def at(self, path: str) -> Origin | None:
        """Return what belongs at a path. Where the tree and an extra disagree, the tree wins."""
        return self._tracked.get(path) or self._extras.get(path)

    def inside(self, folder: str) -> set[str]:
        return {path for path in self._inside[folder] if self.at(path)}

    def move_to(self, tree: str) -> list[str]:
        """Switch to another tree, and return the paths whose expected content has changed."""
        moved = []
        for path, node in self._store.changes(self._tree, tree).items():
            before = self.at(path)
            if node:
                self._tracked[path] = "folder" if node.mode == FOLDER_MODE else node
                self._inside[path.rpartition("/")[0]].add(path)
            else:
                del self._tracked[path]
            if self.at(path) != before:
                moved.append(path)
        self._tree = tree
        return moved
