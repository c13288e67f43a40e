"""How each git-ignored path (an "extra") is made available in a worktree."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mullover.core.paths import is_cache, is_dependency, is_secret
from mullover.sandbox import Sandbox
from mullover.workspace.snapshot import Snapshot


@dataclass
class Extras:
    """The extras, grouped by how they are provided. Paths are from the repository's root."""

    copied: list[str] = field(default_factory=list)
    """Files and links that are copied into every worktree."""
    folders: list[str] = field(default_factory=list)
    """Folders to create in every worktree, as they may be empty or be mount points."""
    shared: list[str] = field(default_factory=list)
    """Folders used where they are: under an overlay if there is one, and else read-only."""
    venvs: list[str] = field(default_factory=list)


def plan_extras(snapshot: Snapshot, sandbox: Sandbox, named: Iterable[str]) -> Extras:
    """Group the snapshot's extras. Paths that the user `named` are included even if secret."""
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
    for path in named:
        if not any(Path(path).is_relative_to(folder) for folder in extras.shared):
            extras.copied += _secrets_at(root, path)
    return extras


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
