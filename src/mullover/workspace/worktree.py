"""One working copy of the repository, which is reset incrementally between commands."""

import os
import shutil
import stat
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mullover.core.paths import folders_above
from mullover.workspace.extras import Extras
from mullover.workspace.index import Index
from mullover.workspace.layout import Origin, WorktreeLayout
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import LINK_MODE, GitObject, ObjectStore
from mullover.workspace.watcher import EVERYTHING, InotifyWatcher

_FOLDER = stat.S_IFDIR | 0o755


class Worktree:
    def __init__(
        self,
        folder: Path,
        store: ObjectStore,
        snapshot: Snapshot,
        extras: Extras,
        *,
        mounted: bool,
        watched: bool,
    ) -> None:
        """`mounted` means that commands will see the worktree at the original path.

        Unless it is `watched`, every reset scans all its files.
        """
        self.folder = folder
        self.copy = folder / "top" / (snapshot.root.name or "root")
        self.copy.mkdir(parents=True)
        self.index = Index()
        self._store, self._root, self._mounted = store, snapshot.root, mounted
        self._layout = WorktreeLayout(store, extras, snapshot.subfolder, mounted=mounted)
        self._watcher = InotifyWatcher(self.copy, enabled=watched)
        self._placed: dict[str, tuple[Origin, tuple[int, ...]]] = {}

    def reset(self, tree: str) -> None:
        """Make the copy exactly `tree` and the extras, whatever a command did to it.

        If this fails, the worktree must be discarded.
        """
        moved = self._layout.move_to(tree)
        dirty = {*moved, *self._watcher.touched()} if self._placed else {EVERYTHING}
        for path in moved:
            self.index.drop(path)

        def is_outermost(path: str) -> bool:
            """Whether all its parents are unchanged folders, and not links made by a command."""
            above = folders_above(path)
            return all(up not in dirty and self._layout.at(up) == "folder" for up in above)

        self._place(dict(file for p in filter(is_outermost, dirty) for file in self._sweep(p)))
        self._watcher.touched()  # discard the events that the reset caused
        self._wait_for_clock_tick()

    def close(self) -> None:
        """Release the inotify watches. The files stay."""
        self._watcher.close()

    def _sweep(self, path: str) -> Iterator[tuple[str, Origin]]:
        """Remove wrong entries under `path`, create missing folders, and yield missing files."""
        origin, status = self._layout.at(path), self._status(path)
        if origin == "folder" and not (status and stat.S_ISDIR(status.st_mode)):
            remove(self.copy / path)
            (self.copy / path).parent.mkdir(parents=True, exist_ok=True)
            yield from self._make_folder(path)
        elif origin == "folder":
            assert status
            if status.st_mode != _FOLDER:
                (self.copy / path).chmod(stat.S_IMODE(_FOLDER))
            self._watcher.watch(path)
            wanted = self._layout.inside(path)
            for entry in list(os.scandir(self.copy / path)):
                if f"{path}/{entry.name}".lstrip("/") not in wanted:
                    remove(Path(entry))
            for inner in wanted:
                yield from self._sweep(inner)
        elif not status or self._placed.get(path) != (origin, _signature(status)):
            if status:
                remove(self.copy / path)
            if origin:
                yield path, origin

    def _make_folder(self, path: str) -> Iterator[tuple[str, Origin]]:
        """Like `_sweep`, where nothing is there yet, so that nothing need be looked at."""
        place = f"{self.copy}/{path}"  # A `Path` for each takes as long as the system calls.
        os.mkdir(place)  # noqa: PTH102
        os.chmod(place, stat.S_IMODE(_FOLDER))  # noqa: PTH101
        self._watcher.watch(path)
        for inner in self._layout.inside(path):
            if (origin := self._layout.at(inner)) == "folder":
                yield from self._make_folder(inner)
            elif origin:
                yield inner, origin

    def _place(self, missing: dict[str, Origin]) -> None:
        if tracked := {path: node for path, node in missing.items() if isinstance(node, GitObject)}:
            self._store.check_out(tracked, self.copy)
        for path, origin in sorted(missing.items()):
            if path not in tracked or tracked[path].mode == LINK_MODE:
                self._finish(path, origin)
            if status := self._status(path):
                self._placed[path] = origin, _signature(status)
                self._watcher.watch(path)
            if path in tracked:
                self.index.put(path, *tracked[path], status)

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self.copy}/{path}".rstrip("/"))
        except FileNotFoundError:
            return None

    def _finish(self, path: str, origin: Origin) -> None:
        root, place = self._root, self.copy / path
        if origin == "linked":
            place.symlink_to(root / path)
            return
        if origin == "copied":
            with suppress(FileNotFoundError):  # the user may have deleted it since
                shutil.copy2(root / path, place, follow_symlinks=False)
        if not self._mounted and place.is_symlink():
            # Point the link where it would from the original path, but inside the worktree.
            text = place.readlink()
            target = Path(os.path.normpath((root / path).parent / text))
            if text.is_absolute() or not target.is_relative_to(root):
                place.unlink()
                inside = target.is_relative_to(root)
                place.symlink_to(self.copy / target.relative_to(root) if inside else target)

    def _wait_for_clock_tick(self) -> None:
        """Wait for the file system's clock to tick, so that any later write changes a ctime."""
        clock = self.folder / "clock"
        clock.touch()
        began = clock.stat().st_ctime_ns
        while clock.stat().st_ctime_ns == began:
            time.sleep(0.001)
            clock.touch()


def remove(path: Path) -> None:
    """Remove a file, link or folder, whatever its permissions, without following links."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        # These two programs cope with unreadable folders and with very deep nesting.
        for program in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*program, path], capture_output=True)
        if path.exists():
            raise


def _signature(status: os.stat_result) -> tuple[int, ...]:
    # A program can restore a file's size and mtime, but not its ctime.
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
