"""Capturing the user's files once, without writing to them or to their `.git`."""

import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from errno import ELOOP, ENOENT, ENOTDIR
from functools import cache, partial
from pathlib import Path

from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.paths import folders_above, is_cache, is_dependency, is_secret
from mullover.workspace.commits import head_of
from mullover.workspace.git import RepositoryRefused, complaint, git, ignored_among, top_level
from mullover.workspace.store import ObjectStore

MAX_FILES = 250_000
MAX_BYTES = 2 * 1024**3
MAX_FILE_BYTES = 512 * 1024**2
MAX_DEPTH = 100
"""Folders above a file."""
# Git compares each file with all before it in the same pack.
_FILES_PER_PACK = 4000


class Snapshot(Frozen):
    root: Path
    """The repository's top on the user's disk."""
    subfolder: str = ""
    """Where commands run, relative to the top."""
    tree: str
    tag: str = ""
    """The nearest git tag, from which some projects take their version."""
    head: str = ""
    """The commit that was checked out."""
    extras: tuple[str, ...] = ()
    """Ignored files and folders, and dependencies: commands see them, but no tree holds them."""


class _FileList:
    """Collects paths, and raises at the first that exceeds a size limit, before any is read."""

    def __init__(self, root: Path) -> None:
        self._root, self._bytes = root, 0
        self.paths: set[str] = set()

    def add(self, path: str, size: int) -> None:
        self.paths.add(path)
        self._bytes += size
        if size > MAX_FILE_BYTES:
            fault = f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB"
        elif path.count("/") > MAX_DEPTH:
            fault = f"{path[:60]}... lies more than {MAX_DEPTH} folders deep"
        elif len(self.paths) > MAX_FILES:
            fault = f"it has more than {MAX_FILES:,} files"
        elif self._bytes > MAX_BYTES:
            fault = f"its files hold more than {MAX_BYTES >> 30} GiB"
        else:
            return
        raise ConfigError(
            f"{self._root} is too large: {fault}. Add data and build output to .gitignore "
            "(with `git rm --cached` for what is tracked), or name the project with --repo."
        )


def work_tree(folder: Path) -> Path | None:
    """Return the root of the git work tree that contains `folder`, unless `folder` is ignored.

    Where git refuses the repository, return `folder`: only a run that needs the files must fail,
    and `capture` sees to that.
    """
    try:
        return _accepted_work_tree(folder)
    except RepositoryRefused:
        return folder


def _accepted_work_tree(folder: Path) -> Path | None:
    top = top_level(folder)
    return None if top and top != folder and ignored_among(top, [str(folder)]) else top


def capture(folder: Path, store: ObjectStore, *, home: Path) -> Snapshot:
    """Store the repository around `folder` as it is on disk, leaving out mullover's `home`."""
    folder, home = folder.resolve(), home.resolve()
    top = _accepted_work_tree(folder)
    root = top or folder
    lister = partial(git, cwd=root) if top else partial(store.git, work_tree=root)

    # The prefix of the paths in `home`. None starts with "/".
    own = f"{home.relative_to(root)}/".removeprefix("./") if home.is_relative_to(root) else "/"

    @cache
    def dependency_of(folder: str) -> str:
        outer = folder and dependency_of(folder.rpartition("/")[0])
        return outer or (folder if is_dependency(root / folder) else "")

    @cache
    def is_behind_link(folder: str) -> bool:
        # The index still lists the files of a folder that a link has replaced.
        outer = folder and is_behind_link(folder.rpartition("/")[0])
        return bool(outer or (root / folder).is_symlink())

    files, extras = _FileList(root), set()
    for path, state, status in _walk(root, lister):
        parent, _, name = path.rpartition("/")
        if path.count("/") > MAX_DEPTH:  # which also bounds the two recursions above
            parent = "/".join(path.split("/")[:MAX_DEPTH])
        if f"{path}/".startswith(own) or is_behind_link(parent):
            continue
        if dependency := dependency_of(parent):
            extras.add(dependency)
        elif is_cache(path) or (state != "tracked" and is_secret(path)):
            continue
        elif state == "ignored" or name == "node_modules":
            extras.update(_around(home, root, path))
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            files.add(path, status.st_size)

    # git lists a folder whose files are all ignored, and then those files too.
    outermost = (path for path in extras if extras.isdisjoint(folders_above(path)))
    return Snapshot(
        root=root,
        subfolder="" if folder == root else folder.relative_to(root).as_posix(),
        tree=_store_files(store, root, sorted(files.paths)),
        tag=_nearest_tag(top) if top else "",
        head=head_of(top) if top else "",
        extras=tuple(sorted(outermost)),
    )


def _nearest_tag(top: Path) -> str:
    return os.fsdecode(git("describe", "--tags", "--abbrev=0", cwd=top, ok=(0, 128))).strip()


def _walk(root: Path, run_git: Callable[..., bytes]) -> Iterator[tuple[str, str, os.stat_result]]:
    """Each path with its state. Submodules and nested repositories count as plain folders."""
    for state, flags in {
        "tracked": ["--cached"],
        "untracked": ["--others", "--exclude-standard"],
        "ignored": ["--others", "--exclude-standard", "--ignored", "--directory"],
    }.items():
        try:
            names = run_git("ls-files", "-z", *flags).split(b"\0")[:-1]
        except subprocess.CalledProcessError as error:
            cause = complaint(error)
            raise ConfigError(f"git cannot list {root} ({cause}). See `git status`.") from None
        for name in names:
            path = os.fsdecode(name).rstrip("/")
            try:
                status = os.lstat(f"{root}/{path}")
            except OSError as error:
                if error.errno in (ENOENT, ENOTDIR, ELOOP):  # tracked, but gone
                    continue
                raise ConfigError(
                    f"Cannot read {root / path}: {error.strerror}. Fix that, or remove it."
                ) from None
            is_folder = state != "ignored" and stat.S_ISDIR(status.st_mode)
            if is_folder and (root / path / ".git").exists():
                nested = _walk(root / path, partial(git, cwd=root / path))
                yield from ((f"{path}/{inner}", kind, info) for inner, kind, info in nested)
            else:
                yield path, state, status


def _around(home: Path, root: Path, path: str) -> Iterator[str]:
    """The path itself or, if `home` lies inside it, all its other contents."""
    if not home.is_relative_to(root / path):
        yield path
    elif home != root / path:
        for child in (root / path).iterdir():
            yield from _around(home, root, f"{path}/{child.name}")


def _store_files(store: ObjectStore, root: Path, files: list[str]) -> str:
    # As "big" files they stream into a pack, not into a loose file each. Before version 2.37,
    # git would make a pack of each.
    version = [int(number) for number in re.findall(rb"\d+", git("version"))]
    packed = ("-c", "core.bigFileThreshold=1") if version >= [2, 37] else ()
    add = (*packed, "-c", "pack.compression=1", "update-index", "--add", "-z", "--stdin")
    with tempfile.TemporaryDirectory(dir=store.path) as scratch:  # where a kill leaves no litter
        index = Path(scratch) / "index"
        for start in range(0, len(files), _FILES_PER_PACK):
            names = "".join(f"{path}\0" for path in files[start : start + _FILES_PER_PACK])
            store.git(*add, stdin=os.fsencode(names), index=index, work_tree=root)
        return store.git("write-tree", index=index).decode().strip()
