"""Search-and-replace edits, made on objects in the store."""

import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mullover.core.paths import folders_above, is_cache, is_secret
from mullover.core.text import headline
from mullover.workspace import near_match, source
from mullover.workspace.snapshot import MAX_DEPTH, Snapshot
from mullover.workspace.store import LINK_MODE, ObjectStore
from mullover.workspace.syntax import syntax_error

_MAX_LINKS = 16
_LONGEST_NAME, _LONGEST_PATH = 255, 1000  # in bytes
# With the spellings that Windows takes for it, which git refuses everywhere.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[ .]*(:.*)?", re.IGNORECASE)


class EditError(Exception):
    """An edit or a path cannot be used. The message tells the model why."""


@dataclass(frozen=True)
class Edit:
    path: str
    search: str
    """Empty to create the file."""
    replace: str
    line: int | None = None
    """The line that `search` starts, where code knows it. Then it need not be unique."""


def apply_edits(store: ObjectStore, snapshot: Snapshot, tree: str, edits: Iterable[Edit]) -> str:
    """Return the tree with all the edits made. Raise `EditError` if any of them fails."""
    originals: dict[str, bytes | None] = {}
    texts: dict[str, str | None] = {}
    for edit in edits:
        path = locate(store, snapshot, tree, edit.path)
        if path not in texts:
            raw = originals[path] = store.read(tree, path)
            if raw is None and store.mode(tree, path):
                raise EditError(f"{path} is a folder.")
            if raw is None and _is_too_long(path):
                raise EditError(f"The path {headline(path)} is too long or too deep. Shorten it.")
            if raw and source.is_binary(raw):
                raise EditError(f"{path} is not a text file.")
            texts[path] = None if raw is None else source.decode(raw)
        texts[path] = _edited(path, texts[path], edit)
    if clash := texts.keys() & {folder for path in texts for folder in folders_above(path)}:
        raise EditError(f"{min(clash)} cannot be both a file and a folder.")
    changes = {path: _bytes(path, text or "", originals[path]) for path, text in texts.items()}
    return store.write(tree, changes)


def move_file(store: ObjectStore, snapshot: Snapshot, tree: str, name: str, to: str | None) -> str:
    """Return the tree with a file renamed or, if `to` is None, deleted."""
    path = locate(store, snapshot, tree, name)
    if store.read(tree, path) is None:
        raise EditError(f"There is no file {path}.")
    if to is None:
        return store.write(tree, {path: None})
    if store.mode(tree, target := locate(store, snapshot, tree, to)):
        raise EditError(f"{target} exists already.")
    return store.move(tree, path, target)


def locate(store: ObjectStore, snapshot: Snapshot, tree: str, name: str) -> str:
    """Resolve a path that a model wrote to one from the repository's root, following links."""
    name = name.strip()
    if not name or not name.isprintable() or "\\" in name or ".." in name.split("/"):
        raise EditError(f"{name!r} is not a plain path inside the repository.")
    path = _follow(store, tree, name)
    if snapshot.subfolder and not store.mode(tree, path):
        nearby = _follow(store, tree, f"{snapshot.subfolder}/{name}")
        path = nearby if store.mode(tree, nearby) else path
    ignored = any(path == extra or path.startswith(f"{extra}/") for extra in snapshot.extras)
    if ignored or is_cache(path) or is_secret(path):
        raise EditError(f"{name} is not part of the project's source.")
    return path


def _follow(store: ObjectStore, tree: str, name: str) -> str:
    path = name
    for _ in range(_MAX_LINKS):
        parts = posixpath.normpath(path).split("/")
        if parts[0] in ("", ".", "..") or any(map(_GIT_FOLDER.fullmatch, parts)):
            raise EditError(f"{name} is outside the repository's files. Give a path from its top.")
        for depth in range(1, len(parts) + 1):
            step = "/".join(parts[:depth])
            mode = store.mode(tree, step)
            if mode == LINK_MODE:
                target = (store.read(tree, step) or b"").decode(errors="replace")
                path = posixpath.join(posixpath.dirname(step), target, *parts[depth:])
                break
            if mode and mode.startswith("100") and depth < len(parts):
                raise EditError(f"{step} is a file, not a folder.")
        else:
            return "/".join(parts)
    raise EditError(f"{name} leads through a loop of links.")


def _is_too_long(path: str) -> bool:
    names = (raw := os.fsencode(path)).split(b"/")
    longest = max(map(len, names))
    return len(raw) > _LONGEST_PATH or longest > _LONGEST_NAME or len(names) - 1 > MAX_DEPTH


def _edited(path: str, text: str | None, edit: Edit) -> str:
    search, replace = (part.replace("\r\n", "\n") for part in (edit.search, edit.replace))
    if not search:
        if text:
            raise EditError(f"{path} exists already. Give the text to search for in it.")
        return replace
    if text is None:
        raise EditError(f"There is no file {path}.")
    lines_before = text.split("\n")[: (edit.line or 1) - 1]
    at = text.find(search, sum(len(line) + 1 for line in lines_before))
    if at >= 0:
        if edit.line is None and text.find(search, at + 1) >= 0:
            raise _ambiguous(path, search)
        return text[:at] + replace + text[at + len(search) :]

    matches = [] if edit.line else near_match.loose_matches(text, search)
    if len(matches) > 1:
        raise _ambiguous(path, search)
    if matches and (edited := near_match.replace_loosely(matches[0], search, replace)) is not None:
        return edited
    if nearest := near_match.nearest_lines(path, text, search):
        raise EditError(f"The search text is absent from {path}. The nearest lines:\n{nearest}")
    raise EditError(f"The search text is absent from {path}: {headline(search)!r}.")


def _ambiguous(path: str, search: str) -> EditError:
    return EditError(
        f"The search text is in {path} more than once: {headline(search)!r}. "
        "Add the lines around it."
    )


def _bytes(path: str, text: str, original: bytes | None) -> bytes:
    if error := syntax_error(path, source.decode(original or b""), text):
        raise EditError(f"{path} would no longer parse: {error}.")
    try:
        return source.encode(text, like=original or b"")
    except UnicodeEncodeError as unfit:
        raise EditError(
            f"{path} is in {unfit.encoding}, which cannot hold {unfit.object[unfit.start]!r}. "
            "Write that as an escape, or do without it."
        ) from None
