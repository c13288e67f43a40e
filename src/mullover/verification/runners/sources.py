"""The files of the tree under test, for the runners that name a test but not its file."""

import posixpath
from collections import defaultdict
from functools import cached_property

from mullover.workspace.store import ObjectStore


class Sources:
    def __init__(self, store: ObjectStore, tree: str) -> None:
        self._store, self._tree = store, tree
        self._texts: dict[str, str] = {}

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for path in sorted(self._store.files(self._tree)):
            folders[posixpath.dirname(path)].append(path)
        return dict(folders)

    def __contains__(self, path: str) -> bool:
        return path in self.inside(posixpath.dirname(path))

    def inside(self, folder: str) -> list[str]:
        return self._folders.get(folder, [])

    def named(self, name: str) -> list[str]:
        return [path for top in self._folders if (path := posixpath.join(top, name)) in self]

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = (self._store.read(self._tree, path) or b"").decode(errors="replace")
        return self._texts[path]
