"""How each git-ignored path (an "extra") is made available in a worktree."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mullover.core.paths import is_cache, is_dependency, is_secret
from mullover.sandbox import Sandbox
from mullover.workspace.snapshot import Snapshot

MAX_COPIED_BYTES = 64 * 1024**2
"""Past this total, the largest data files are mounted and not copied."""
SMALLEST_MOUNTED = 1024**2
MAX_MOUNTED = 500
# A mounted file cannot be replaced, so whatever a build or a test may write anew is copied.
_REWRITTEN = re.compile(
    r"(^|/)(target|_?build|dist|out|obj|node_modules|\.next|\.gradle|\.?cache)/"
    r"|\.(so|dylib|o|a|rlib|jar|wasm|js|map|db|sqlite3?|log)(\.\d+)*$"
)


@dataclass
class Extras:
    """The extras, grouped by how they are provided. Paths are from the repository's root."""

    copied: list[str] = field(default_factory=list)
    """Files and links that are copied into every worktree."""
    folders: list[str] = field(default_factory=list)
    """Folders to create in every worktree, as they may be empty or be mount points."""
    shared: list[str] = field(default_factory=list)
    """Folders used where they are: under an overlay if there is one, and else read-only."""
    mounted: list[str] = field(default_factory=list)
    """Large files that are shown where they are, read-only."""
    venvs: list[str] = field(default_factory=list)


def plan_extras(snapshot: Snapshot, sandbox: Sandbox, named: Collection[str]) -> Extras:
    """Group the snapshot's extras. What the user `named` is copied, even if secret or large."""
    root, extras = snapshot.root, Extras()

    def add(path: str, *, installed: bool) -> None:
        place = root / path
        if is_cache(path) or (not installed and is_secret(path) and not is_dependency(place)):
            return
        if is_venv := os.path.isfile(place / "pyvenv.cfg"):  # noqa: PTH113 (never raises)
            extras.venvs.append(path)
        if place.is_symlink() or (place.is_file() and os.access(place, os.R_OK)):
            extras.copied.append(path)
        elif place.is_dir() and os.access(place, os.R_OK | os.X_OK):
            # A package's own certificates and keys are not the user's secrets.
            installed = installed or is_dependency(place)
            # A venv's scripts name its original path, so a copy of it would not be used.
            if is_venv or (sandbox.can_overlay and (installed or _is_clean(place))):
                extras.shared.append(path)
            else:
                extras.folders.append(path)
                for child in place.iterdir():
                    add(f"{path}/{child.name}", installed=installed)

    for path in snapshot.extras:
        add(path, installed=False)
    if sandbox.can_mount:
        large = set(_too_large_to_copy(root, extras.copied)).difference(named)
        extras.copied = [path for path in extras.copied if path not in large]
        extras.mounted = sorted(large)
    for path in named:
        if not any(Path(path).is_relative_to(folder) for folder in extras.shared):
            extras.copied += _secrets_at(root, path)
    return extras


def _too_large_to_copy(root: Path, paths: list[str]) -> list[str]:
    """Return the data files to leave out, largest first, until the rest are cheap to copy."""
    sizes = {}
    for path in paths:
        with suppress(OSError):  # the user may have deleted it since
            sizes[path] = (root / path).lstat().st_size
    large = [path for path, size in sizes.items() if size >= SMALLEST_MOUNTED]
    data = [path for path in large if not _is_build_output(root, path)]
    chosen, total = [], sum(sizes.values())
    for path in sorted(data, key=sizes.__getitem__, reverse=True)[:MAX_MOUNTED]:
        if total > MAX_COPIED_BYTES:
            chosen.append(path)
            total -= sizes[path]
    return chosen


def _is_build_output(root: Path, path: str) -> bool:
    is_program = not Path(path).suffix and os.access(root / path, os.X_OK)
    return is_program or bool(_REWRITTEN.search(path))


def _is_clean(folder: Path) -> bool:
    """Whether it can be mounted whole. A venv inside must be listed, to mount its Python too."""
    return not any(
        is_cache(name) or is_secret(name) or name == "pyvenv.cfg" for name in _names_under(folder)
    )


def _names_under(folder: Path) -> Iterator[str]:
    for _, folders, files in os.walk(folder):
        yield from folders + files


def _secrets_at(root: Path, path: str) -> Iterator[str]:
    for place in (root / path, *(root / path).rglob("*")):
        if is_secret(inner := place.relative_to(root).as_posix()) and place.is_file():
            yield inner
