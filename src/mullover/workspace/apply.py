"""Applying a patch. This is the only code that writes to the user's files."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mullover.core.errors import MulloverError
from mullover.core.paths import folders_above
from mullover.workspace.store import FILE_MODE, LINK_MODE, PROGRAM_MODE, ObjectStore


class Conflict(MulloverError):
    kind = "conflict"


class _File(NamedTuple):
    mode: str
    content: bytes


def apply_changes(
    store: ObjectStore, root: Path, base: str, tree: str, *, dry_run: bool = False
) -> list[str]:
    """Merge what changed from `base` to `tree` into the files as they are now: all or nothing.

    Return the paths that change: none, if the patch is already applied.
    """
    paths = store.changed(base, tree)
    old, new = _stored(store, base, paths), _stored(store, tree, paths)
    before, after = {}, {}
    try:
        # When a folder replaces a file or link, or the reverse, nothing exists below that path.
        no_folders = {p for p in paths if (root / p).is_symlink() or not (root / p).is_dir()}
        for path in paths:
            now = _on_disk(root, path) if no_folders.isdisjoint(folders_above(path)) else None
            merged = _merge(store, path, old.get(path), now, new.get(path))
            if merged != now:
                before[path], after[path] = now, merged
        if not dry_run:
            _write_all(root, before, after)
    except OSError as error:
        raise Conflict(f"Cannot apply the patch: {error}. Nothing was changed.") from None
    return list(after)


def _stored(store: ObjectStore, tree: str, paths: list[str]) -> dict[str, _File]:
    contents = store.read_many(tree, paths).items()
    return {path: _File(store.mode(tree, path) or FILE_MODE, data) for path, data in contents}


def _on_disk(root: Path, path: str) -> _File | None:
    file = root / path
    if not Path(os.path.realpath(file.parent)).is_relative_to(root.resolve()):
        raise Conflict(f"{path} now leads out of {root}. Nothing was changed.")
    if file.is_symlink():
        return _File(LINK_MODE, os.readlink(bytes(file)))  # noqa: PTH115 (exact text)
    if not file.is_file():
        return None
    mode = PROGRAM_MODE if file.stat().st_mode & stat.S_IXUSR else FILE_MODE
    return _File(mode, file.read_bytes())


def _merge(
    store: ObjectStore, path: str, base: _File | None, now: _File | None, wanted: _File | None
) -> _File | None:
    if now in (base, wanted):
        return wanted
    if now and wanted and not base and now.content == wanted.content:
        return now
    if base and now and wanted and LINK_MODE not in (base.mode, now.mode, wanted.mode):
        mode = now.mode if base.mode == wanted.mode else wanted.mode
        if now.content in (base.content, wanted.content):
            return _File(mode, wanted.content)
        with tempfile.TemporaryDirectory() as scratch:
            sides = {Path(scratch, str(n)): side for n, side in enumerate((now, base, wanted))}
            for file, side in sides.items():
                file.write_bytes(side.content)
            with suppress(MulloverError):
                return _File(mode, store.git("merge-file", "--stdout", "--quiet", *map(str, sides)))
    raise Conflict(
        f"{path} has changed since the run, where the patch changes it too. Nothing was changed. "
        "Undo that change, or run mullover again."
    )


def _write_all(root: Path, before: dict[str, _File | None], after: dict[str, _File | None]) -> None:
    statuses = {
        path: (root / path).stat() for path, was in before.items() if was and was.mode != LINK_MODE
    }
    done = []
    try:
        for path in sorted(after, key=lambda path: after[path] is not None):  # deletions first
            _replace(root, path, after[path], like=statuses.get(path))
            done.append(path)
    except BaseException:
        for path in reversed(done):
            _replace(root, path, before[path], like=statuses.get(path))
        raise


def _replace(root: Path, path: str, wanted: _File | None, *, like: os.stat_result | None) -> None:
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
