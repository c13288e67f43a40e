"""The two trees of anyone's diff: from the work tree and a commit, or from a patch."""

import codecs
import re
import subprocess
import tempfile
from pathlib import Path

from mullover.core.errors import ConfigError, StoreError
from mullover.core.paths import is_cache
from mullover.core.text import headline, without_colour
from mullover.workspace.git import complaint, fields_by_path, git
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import LINK_MODE, SUBMODULE_MODE, GitObject, ObjectStore


def tree_at(store: ObjectStore, snapshot: Snapshot, rev: str) -> str:
    """Return the files as they were where the checked-out history parted from `rev`."""
    root = snapshot.root
    rows = fields_by_path(_read(root, rev, "ls-tree", "-r", "-z", _fork_point(root, rev)))
    old = {path: GitObject(mode, oid) for path, (mode, _, oid) in rows.items()}
    kept = tuple(f"{path}/" for path, node in old.items() if node.mode == SUBMODULE_MODE)
    kept += tuple(f"{extra}/" for extra in snapshot.extras)
    now = {p: GitObject(entry.mode, entry.oid) for p, entry in store.files(snapshot.tree).items()}

    changes: dict[str, GitObject | None] = {
        path: None for path in now.keys() - old if not path.startswith(kept)
    }
    for path, node in old.items():
        if node == now.get(path) or f"{path}/".startswith(kept) or is_cache(path):
            continue
        # As a checkout would write it, or every file whose line ends git converts would differ.
        # One at a time, since `--batch` gives each file's size before the filters.
        form = ["blob"] if node.mode == LINK_MODE else ["--filters", f"--path={path}"]
        content = _read(root, rev, "cat-file", *form, node.oid)
        changes[path] = GitObject(node.mode, store.put("blob", content))
    return store.with_objects(snapshot.tree, changes)


def trees_of(store: ObjectStore, tree: str, patch: bytes, subfolder: str) -> tuple[str, str]:
    """Return the code before and after the patch. `tree` is one of them."""
    patch = _as_git_wrote_it(patch)
    if not re.search(rb"^(diff --git |\+\+\+ )", patch, re.M):
        raise ConfigError("That is no unified diff. Make one with `git diff`.")
    # Git's own paths start at the top, and those of `diff -u` wherever it ran.
    has_prefixes = re.search(rb'^(diff --git|---|\+\+\+) "?[abciow]/', patch, re.M)
    is_gits = re.search(rb"^diff --git ", patch, re.M)
    flags = [] if has_prefixes else ["-p0"]
    flags += [f"--directory={subfolder}"] if subfolder and not is_gits else []
    try:
        return tree, _applied(store, tree, patch, flags)
    except StoreError as error:
        cause = headline(str(error).partition("error: ")[2], 200)
    try:
        return _applied(store, tree, patch, [*flags, "--reverse"]), tree
    except StoreError:
        raise ConfigError(
            f"The patch does not apply ({cause}). Name the commit that it was made for with --base."
        ) from None


def _as_git_wrote_it(patch: bytes) -> bytes:
    """Undo what a shell or an editor does to a diff: UTF-16, colours, CRLF and a lost last LF."""
    is_wide = patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = patch.decode("utf-16" if is_wide else "utf-8-sig", "surrogateescape")
    text = without_colour(text) if re.search(r"^\x1b\[[\d;]*m(diff|---) ", text, re.M) else text
    if re.search(r"^\+\+\+ .*\r$", text, re.M):
        text = text.replace("\r\n", "\n")
    return (text.removesuffix("\n") + "\n").encode(errors="surrogateescape")


def _applied(store: ObjectStore, tree: str, patch: bytes, flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        store.git("read-tree", tree, index=index)
        store.git("apply", "--cached", "--whitespace=nowarn", *flags, stdin=patch, index=index)
        return store.git("write-tree", index=index).decode().strip()


def _read(root: Path, rev: str, *args: str) -> bytes:
    """Run a git command that reads the files of `rev`. A partial clone fetches nothing for it."""
    try:
        return git(*args, cwd=root, env={"GIT_ALLOW_PROTOCOL": ""})
    except subprocess.CalledProcessError as error:
        raise ConfigError(
            f"git cannot read the files of {headline(rev)} ({complaint(error)}). "
            "Use a full clone if this one is partial, or give a patch file."
        ) from None


def _fork_point(root: Path, rev: str) -> str:
    try:
        named = git("rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}", cwd=root)
    except (subprocess.CalledProcessError, ValueError):
        raise ConfigError(
            f"--base {headline(rev)}: git knows no such commit in {root}. Name one from "
            "`git log --oneline`, fetch it if the clone is shallow, or give a patch file."
        ) from None
    commit = named.decode().strip()
    return git("merge-base", commit, "HEAD", cwd=root, ok=(0, 1, 128)).decode().strip() or commit
