"""The only code that writes to the user's files."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from mullover.core.errors import MulloverError
from mullover.workspace.store import ObjectStore


class Conflict(MulloverError):
    kind = "conflict"


def apply_changes(
    store: ObjectStore, root: Path, base: str, tree: str, *, dry_run: bool = False
) -> list[str]:
    """Merge what changed from `base` to `tree` into the files as they are now: all or nothing.

    Returns the paths that change. None do if the patch is in place already.
    """
    before, after = {}, {}
    try:
        for path in store.changed(base, tree):
            file = root / path
            if not file.resolve().is_relative_to(root.resolve()):
                raise Conflict(f"{path} now leads out of {root}. Nothing was changed.")
            now = file.read_bytes() if file.exists() else None
            merged = _merge(store, path, store.read(base, path), now, store.read(tree, path))
            if merged != now:
                before[path], after[path] = now, merged
        if not dry_run:
            _write_all(root, before, after)
    except OSError as error:
        raise Conflict(f"Cannot apply the patch: {error}. Nothing was changed.") from None
    return list(after)


def _merge(
    store: ObjectStore, path: str, base: bytes | None, now: bytes | None, wanted: bytes | None
) -> bytes | None:
    if now in (base, wanted):
        return wanted
    if base is not None and now is not None and wanted is not None:
        with tempfile.TemporaryDirectory() as scratch:
            sides = {Path(scratch, str(n)): side for n, side in enumerate((now, base, wanted))}
            for file, side in sides.items():
                file.write_bytes(side)
            with suppress(MulloverError):
                return store.git("merge-file", "--stdout", "--quiet", *map(str, sides))
    raise Conflict(
        f"{path} has changed since the run, where the patch changes it too. Nothing was changed. "
        "Undo that change, or run mullover again."
    )


def _write_all(root: Path, before: dict[str, bytes | None], after: dict[str, bytes | None]) -> None:
    done = []
    try:
        for path, content in after.items():
            _replace(root / path, content)
            done.append(path)
    except BaseException:
        for path in done:
            _replace(root / path, before[path])
        raise


def _replace(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink()
        return
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}.mullover")
    try:
        draft.write_bytes(content)
        if file.exists():
            shutil.copymode(file, draft)
            with suppress(PermissionError):
                os.chown(draft, file.stat().st_uid, file.stat().st_gid)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
