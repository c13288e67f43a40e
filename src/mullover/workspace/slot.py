"""One copy of the repository, which can be reset to any tree for the price of a stat scan."""

import os
import shutil
import stat
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from mullover.workspace.extras import Extras
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import LINK_MODE, Entry, ObjectStore

_FOLDER_MODE = 0o755
_Origin = Entry | str
"""Where a file comes from: a tree, or an extra, which is "copied" or "linked"."""


class Slot:
    def __init__(self, folder: Path, store: ObjectStore, snapshot: Snapshot) -> None:
        self.folder = folder
        self.copy = folder / "top" / (snapshot.root.name or "root")
        self.index = folder / "index"
        self._store, self._snapshot = store, snapshot
        self._placed: dict[str, tuple[_Origin, tuple[int, ...]]] = {}

    def reset(self, tree: str, extras: Extras, *, mounted: bool) -> None:
        """Make the copy exactly `tree` and the extras, whatever a command did to it.

        `mounted` says that commands will see it at the original path.
        """
        tracked = self._store.files(tree)
        wanted: dict[str, _Origin] = dict.fromkeys(extras.copied, "copied")
        if not mounted:
            wanted |= dict.fromkeys(extras.shared, "linked")
        wanted |= tracked
        folders = _with_parents(
            [self._snapshot.subfolder, *extras.folders, *(extras.shared if mounted else ())]
            + [path.rpartition("/")[0] for path in wanted]
        )
        # A tree may have a file where an extra has a folder, or the other way round.
        folders -= tracked.keys()
        wanted = {path: origin for path, origin in wanted.items() if path not in folders}

        placed, self._placed = self._placed, {}
        intact: set[str] = set()
        self.copy.mkdir(parents=True, exist_ok=True)
        self._sweep("", wanted, folders, placed, intact)
        for path in sorted(folders - intact):
            (self.copy / path).mkdir(exist_ok=True)
            (self.copy / path).chmod(_FOLDER_MODE)

        missing = wanted.keys() - intact
        self._check_out(tree, missing & tracked.keys())
        for path in missing:
            self._finish(path, wanted[path], mounted=mounted)
            with suppress(FileNotFoundError):
                placed[path] = wanted[path], _signature((self.copy / path).lstat())
        self._outwait_clock()
        self._placed = placed

    def _sweep(
        self,
        folder: str,
        wanted: Mapping[str, _Origin],
        folders: set[str],
        placed: Mapping[str, tuple[_Origin, tuple[int, ...]]],
        intact: set[str],
    ) -> None:
        """Remove all that is not as it should be, and note the rest in `intact`."""
        here = self.copy / folder
        if stat.S_IMODE(here.stat().st_mode) != _FOLDER_MODE:
            here.chmod(_FOLDER_MODE)
        intact.add(folder)
        for entry in list(os.scandir(here)):
            path = f"{folder}/{entry.name}" if folder else entry.name
            status = entry.stat(follow_symlinks=False)
            if path in folders and stat.S_ISDIR(status.st_mode):
                self._sweep(path, wanted, folders, placed, intact)
            elif path in wanted and placed.get(path) == (wanted[path], _signature(status)):
                intact.add(path)
            else:
                remove(Path(entry.path))

    def _check_out(self, tree: str, paths: Iterable[str]) -> None:
        self._store.git("read-tree", "-i", "--reset", tree, index=self.index)
        if names := b"".join(os.fsencode(path) + b"\0" for path in sorted(paths)):
            command = ("checkout-index", "--force", "--index", "-z", "--stdin")
            self._store.git(*command, stdin=names, index=self.index, work_tree=self.copy)

    def _finish(self, path: str, origin: _Origin, *, mounted: bool) -> None:
        root, place = self._snapshot.root, self.copy / path
        if origin == "linked":
            place.symlink_to(root / path)
            return
        if origin == "copied":
            with suppress(FileNotFoundError):  # the user may have deleted it since
                shutil.copy2(root / path, place, follow_symlinks=False)
        if mounted or (isinstance(origin, Entry) and origin.mode != LINK_MODE):
            return
        if place.is_symlink():
            # Make it lead where it would from the original path, but with the copy for that.
            text = place.readlink()
            target = Path(os.path.normpath((root / path).parent / text))
            if text.is_absolute() or not target.is_relative_to(root):
                place.unlink()
                inside = target.is_relative_to(root)
                place.symlink_to(self.copy / target.relative_to(root) if inside else target)

    def _outwait_clock(self) -> None:
        """File times move in ticks. Once one has passed, no write can keep a file's ctime."""
        clock = self.folder / "clock"
        clock.touch()
        began = clock.stat().st_ctime_ns
        while clock.stat().st_ctime_ns == began:
            time.sleep(0.001)
            clock.touch()


def remove(path: Path) -> None:
    """Remove it, whatever it is and whatever its modes, without following links."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        # Locked folders, or ones nested without end. These two programs cope with both.
        for program in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*program, path], capture_output=True)
        if path.exists():
            raise


def _signature(status: os.stat_result) -> tuple[int, ...]:
    # A program can restore a file's size and mtime, but not its ctime.
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _with_parents(paths: Iterable[str]) -> set[str]:
    found = {""}
    for path in paths:
        while path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found
