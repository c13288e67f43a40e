"""Merging a patch into the user's files. This is the only code that writes to them."""

import os
import stat
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mullover.core.errors import MulloverError
from mullover.core.paths import folders_above
from mullover.core.text import some_of
from mullover.workspace.store import FILE_MODE, LINK_MODE, PROGRAM_MODE, ObjectStore


class Conflict(MulloverError):
    kind = "conflict"


class Aborted(Conflict):
    """A conflict that says that nothing was changed. `written` drops that if it proves untrue."""

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(f"{cause}, so nothing was changed. {cure}".rstrip())
        self.without_assurance = f"{cause}. {cure}".rstrip()


class Overlap(Exception):
    """Two changes touch the same part of a file."""


class File(NamedTuple):
    mode: str
    content: bytes


class FileChange(NamedTuple):
    """One path before and after. None means that it is absent."""

    old: File | None
    new: File | None


def changes_between(store: ObjectStore, base: str, tree: str) -> dict[str, FileChange]:
    paths = store.changed(base, tree)
    old, new = _stored(store, base, paths), _stored(store, tree, paths)
    return {path: FileChange(old.get(path), new.get(path)) for path in paths}


def plan_writes(
    store: ObjectStore, root: Path, patch: Mapping[str, FileChange]
) -> dict[str, FileChange]:
    """Return each of the patch's files as it is on disk, and as it is to be."""
    planned = {}
    with _as_conflict():
        for path, now in _all_on_disk(root, patch).items():
            try:
                planned[path] = FileChange(now, merge(store, patch[path], now))
            except Overlap:
                raise Conflict(
                    f"{root / path} has changed since the run, where the patch changes it too. "
                    "Nothing was changed. Undo that change, or run mullover again."
                ) from None
    return planned


def changing(planned: Mapping[str, FileChange]) -> list[str]:
    return [path for path, (old, new) in planned.items() if old != new]


@contextmanager
def written(root: Path, planned: Mapping[str, FileChange]) -> Iterator[None]:
    """Write the files. If that or the block fails, take the patch out of them again."""
    with _as_conflict():
        plain = (path for path, (old, _) in planned.items() if old and old.mode != LINK_MODE)
        statuses = {path: (root / path).stat() for path in plain}
    try:
        with _as_conflict():
            _write_all(root, planned, statuses)
        yield
    except BaseException as error:
        if left := _take_back(root, planned, statuses):
            cause = error.without_assurance if isinstance(error, Aborted) else str(error)
            raise Conflict(
                f"The patch could not be taken out of {some_of(left)}, which changed meanwhile "
                f"and was left as it is. See `git diff`.\n{cause or 'Interrupted.'}"
            ) from error
        raise


def _take_back(
    root: Path, planned: Mapping[str, FileChange], statuses: Mapping[str, os.stat_result]
) -> list[str]:
    """Undo the writes, and keep what was saved since. Return the files where the two collide."""
    undoing, left = {}, []
    found = _all_on_disk(root, planned)
    with tempfile.TemporaryDirectory() as scratch:
        for path in changing(planned):
            (old, new), now = planned[path], found[path]
            try:
                if now not in (old, new):
                    old = merge(ObjectStore(Path(scratch)), FileChange(new, old), now)
                undoing[path] = FileChange(now, old)
            except Overlap:
                left.append(path)
    _write_all(root, undoing, statuses)
    return left


@contextmanager
def _as_conflict() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Aborted(f"The patch could not be applied ({error})") from None


def _stored(store: ObjectStore, tree: str, paths: list[str]) -> dict[str, File]:
    contents = store.read_many(tree, paths).items()
    return {path: File(store.mode(tree, path) or FILE_MODE, data) for path, data in contents}


def _all_on_disk(root: Path, paths: Collection[str]) -> dict[str, File | None]:
    # When a folder replaces a file or link, or the reverse, nothing exists below that path.
    no_folders = {p for p in paths if (root / p).is_symlink() or not (root / p).is_dir()}
    return {
        path: on_disk(root, path) if no_folders.isdisjoint(folders_above(path)) else None
        for path in paths
    }


def on_disk(root: Path, path: str) -> File | None:
    file = root / path
    if not Path(os.path.realpath(file.parent)).is_relative_to(root.resolve()):
        raise Conflict(f"{path} now leads out of {root}. Nothing was changed.")
    if file.is_symlink():
        return File(LINK_MODE, os.readlink(bytes(file)))  # noqa: PTH115 (exact text)
    if not file.is_file():
        return None
    mode = PROGRAM_MODE if file.stat().st_mode & stat.S_IXUSR else FILE_MODE
    return File(mode, file.read_bytes())


def merge(store: ObjectStore, change: FileChange, now: File | None) -> File | None:
    """Make the change to a file that may have other changes. Raise `Overlap` if they collide."""
    base, wanted = change
    if now in (base, wanted):
        return wanted
    if now and base and not wanted and now.content == base.content:
        return None
    if now and wanted and not base and now.content == wanted.content:
        return now
    if base and now and wanted and LINK_MODE not in (base.mode, now.mode, wanted.mode):
        mode = now.mode if base.mode == wanted.mode else wanted.mode
        if now.content in (base.content, wanted.content):
            return File(mode, wanted.content)
        with tempfile.TemporaryDirectory() as scratch:
            sides = {Path(scratch, str(n)): side for n, side in enumerate((now, base, wanted))}
            for file, side in sides.items():
                file.write_bytes(side.content)
            with suppress(MulloverError):
                return File(mode, store.git("merge-file", "--stdout", "--quiet", *map(str, sides)))
    raise Overlap


def _write_all(
    root: Path, changes: Mapping[str, FileChange], statuses: Mapping[str, os.stat_result]
) -> None:
    # Deletions first, since a folder may take the place of a file.
    for path in sorted(changing(changes), key=lambda path: bool(changes[path].new)):
        _replace(root, path, changes[path].new, like=statuses.get(path))


def _replace(root: Path, path: str, wanted: File | None, *, like: os.stat_result | None) -> None:
    file = root / path
    if not wanted:
        file.unlink()
        with suppress(OSError):  # at the first folder that is not empty
            for folder in filter(None, folders_above(path)):
                (root / folder).rmdir()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    temp = file.with_name(f".{os.getpid()}.mullover")
    try:
        if wanted.mode == LINK_MODE:
            temp.symlink_to(wanted.content)
        else:
            temp.write_bytes(wanted.content)
            _set_permissions(temp, like or temp.stat(), executable=wanted.mode == PROGRAM_MODE)
        temp.replace(file)
    finally:
        temp.unlink(missing_ok=True)


def _set_permissions(file: Path, like: os.stat_result, *, executable: bool) -> None:
    bits = stat.S_IMODE(like.st_mode)
    if executable != bool(bits & stat.S_IXUSR):  # set x wherever r is set, or clear every x
        bits = bits | (bits & 0o444) >> 2 if executable else bits & ~0o111
    file.chmod(bits)
    with suppress(PermissionError):
        os.chown(file, like.st_uid, like.st_gid)
