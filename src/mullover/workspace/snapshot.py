"""Capturing the user's files once, without writing to them or to their `.git`."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path, PurePosixPath

from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.workspace.git import git
from mullover.workspace.paths import is_cache, is_dependency, is_secret
from mullover.workspace.store import ObjectStore

MAX_FILES = 250_000
MAX_BYTES = 2 * 1024**3


class Snapshot(Frozen):
    root: Path
    """The repository's top on the user's disk."""
    subfolder: str = ""
    """Where commands run, relative to the top."""
    tree: str
    extras: tuple[str, ...] = ()
    """Ignored files and folders, and dependencies: commands see them, but no tree holds them."""


def work_tree(folder: Path) -> Path | None:
    """The top of the git work tree that `folder` is a part of. An ignored folder is no part."""
    try:
        top = Path(os.fsdecode(git("rev-parse", "--show-toplevel", cwd=folder).rstrip(b"\n")))
        literal_off = {"GIT_LITERAL_PATHSPECS": "0"}  # check-ignore refuses the setting
        ignored = top != folder and git(
            "check-ignore", "--", str(folder), cwd=top, env=literal_off, ok=(0, 1)
        )
    except subprocess.CalledProcessError:
        return None
    return None if ignored else top


def capture(folder: Path, store: ObjectStore, *, home: Path) -> Snapshot:
    """Store the repository around `folder` as it is on disk, leaving out mullover's `home`."""
    folder, home = folder.resolve(), home.resolve()
    top = work_tree(folder)
    root = top or folder
    lister = partial(git, cwd=root) if top else partial(store.git, work_tree=root)

    @cache
    def dependency_of(path: PurePosixPath) -> PurePosixPath | None:
        if not path.name:
            return None
        return dependency_of(path.parent) or (path if is_dependency(root / path) else None)

    @cache
    def is_behind_link(path: PurePosixPath) -> bool:
        # The index still lists the files of a folder that a link has replaced.
        return bool(path.name) and (is_behind_link(path.parent) or (root / path).is_symlink())

    files, extras = set(), set()
    for path, state in _walk(root, lister):
        if (root / path).is_relative_to(home) or is_behind_link(PurePosixPath(path).parent):
            continue
        if dependency := dependency_of(PurePosixPath(path).parent):
            extras.add(str(dependency))
        elif is_cache(path) or (state != "tracked" and is_secret(path)):
            continue
        elif state == "ignored" or path.rpartition("/")[2] == "node_modules":
            extras.update(_around(home, root, path))
        elif (root / path).is_symlink() or (root / path).is_file():
            files.add(path)

    _refuse_if_huge(root, files)
    # git lists a folder whose files are all ignored, and then those files too.
    outermost = (e for e in extras if extras.isdisjoint(map(str, PurePosixPath(e).parents)))
    return Snapshot(
        root=root,
        subfolder="" if folder == root else folder.relative_to(root).as_posix(),
        tree=_store_files(store, root, sorted(files)),
        extras=tuple(sorted(outermost)),
    )


def _walk(root: Path, run_git: Callable[..., bytes]) -> Iterator[tuple[str, str]]:
    """Each path with its state. Submodules and nested repositories count as plain folders."""
    for state, flags in {
        "tracked": ["--cached"],
        "untracked": ["--others", "--exclude-standard"],
        "ignored": ["--others", "--exclude-standard", "--ignored", "--directory"],
    }.items():
        for name in run_git("ls-files", "-z", *flags).split(b"\0")[:-1]:
            path = os.fsdecode(name).rstrip("/")
            inner = root / path
            if state != "ignored" and (inner / ".git").exists() and not inner.is_symlink():
                for nested, its_state in _walk(inner, partial(git, cwd=inner)):
                    yield f"{path}/{nested}", its_state
            else:
                yield path, state


def _around(home: Path, root: Path, path: str) -> Iterator[str]:
    """The path itself or, if `home` lies inside it, all its other contents."""
    if not home.is_relative_to(root / path):
        yield path
    elif home != root / path:
        for child in (root / path).iterdir():
            yield from _around(home, root, f"{path}/{child.name}")


def _refuse_if_huge(root: Path, files: set[str]) -> None:
    if len(files) > MAX_FILES or sum((root / path).lstat().st_size for path in files) > MAX_BYTES:
        raise ConfigError(
            f"{root} is too large: the limit is {MAX_FILES:,} files and {MAX_BYTES >> 30} GiB. "
            "Add data and build output to .gitignore, or name the project with --repo."
        )


def _store_files(store: ObjectStore, root: Path, files: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch) / "index"
        names = b"".join(os.fsencode(path) + b"\0" for path in files)
        # As "big" files they stream into one pack, not into a loose file each.
        add = ("-c", "core.bigFileThreshold=1", "update-index", "--add", "-z", "--stdin")
        store.git(*add, stdin=names, index=index, work_tree=root)
        return store.git("write-tree", index=index).decode().strip()
