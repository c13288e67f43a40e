"""Answering a model's request to see more of the code."""

import re
from typing import NamedTuple

from mullover.core.excerpt import Excerpt
from mullover.localization.codebase import Codebase, Place
from mullover.localization.truncation import truncate
from mullover.workspace.store import Hit, ObjectStore

MAX_EXCERPTS = 8
MAX_CHARACTERS = 10_000
"""With its line numbers, that much code still fits in one tool result."""

# A model may copy the heading that a prompt gives an excerpt: "path, lines 10-40".
_LINES = re.compile(r"(.+?)(?::|, lines )(\d{1,9})(?:-(\d{1,9}))?")
_NAME = re.compile(r"\w+(?:(?:\.|::|#)\w+)*")
_GENERATED = re.compile(
    r"(?:[.-]lock(?:\.json|\.ya?ml|file)?|(?:^|/)(?:go\.sum|npm-shrinkwrap\.json|pylock\.toml)"
    r"|\.min\.\w+|\.(?:js|css)\.map|_pb2\.pyi?|\.pb\.go)$"
)
_LONGEST_WRITTEN_LINE = 1000


class Found(NamedTuple):
    shown: list[Excerpt]
    omitted: list[Excerpt]
    """What matched too, but did not fit."""


def look_up(store: ObjectStore, tree: str, query: str) -> Found:
    """Return a file, 'path:10-40', the definitions of a name, or else those that hold the text."""
    query = query.strip().strip("`").partition("\n")[0].replace("\0", "").strip()
    if not query:
        return Found([], [])
    code = Codebase(store, tree)
    found = _by_path(code, query)
    if found is None:
        found = _by_name(code, query) or _by_text(code, query)
    return _bounded(found)


def without_bulk(hits: list[Hit]) -> list[Hit]:
    """Leave out lock files and minified or generated text, unless nothing else matches."""
    written = [
        hit
        for hit in hits
        if len(hit.text) <= _LONGEST_WRITTEN_LINE and not _GENERATED.search(hit.path)
    ]
    return written or hits


def _bounded(found: list[Excerpt]) -> Found:
    shown, omitted, budget = [], [], MAX_CHARACTERS
    for excerpt in found[:MAX_EXCERPTS]:
        if not (part := truncate(excerpt, budget)):
            omitted.append(excerpt)
            continue
        shown.append(part)
        budget -= len(part.text)
        around = (excerpt.start, part.start - 1), (part.end + 1, excerpt.end)
        omitted += [excerpt.part(first, last) for first, last in around if first <= last]
    return Found(shown, omitted + found[MAX_EXCERPTS:])


def _by_path(code: Codebase, query: str) -> list[Excerpt] | None:
    """Return the lines that the query names, or None if it names no file."""
    match = _LINES.fullmatch(query)
    if not (path := code.resolve(match[1] if match else query)):
        return None
    if not (file := code.whole(path)):
        return []
    if not match:
        return [file]
    if not match[3]:
        return [_around(code, file, int(match[2]))] if file.holds(path, int(match[2])) else []
    first, last = sorted((int(match[2]), int(match[3])))
    return [file.part(first, last)] if first <= file.end and last >= 1 else []


def _by_name(code: Codebase, query: str) -> list[Excerpt]:
    if not _NAME.fullmatch(name := query.removesuffix("()")):
        return []
    name = re.sub("::|#", ".", name)
    code.read(code.containing([name.rpartition(".")[2]], whole_words=True))
    found = code.named(name)
    members = [
        member
        for owner in found
        for member in code.outline(owner.path)
        if member.name.startswith(f"{owner.name}.")
    ]
    return found + members


def _by_text(code: Codebase, text: str) -> list[Excerpt]:
    paths = code.containing([text])
    code.read(paths)
    found: list[Excerpt] = []
    for file in filter(None, map(code.whole, paths)):
        for number, line in enumerate(file.lines, 1):
            if text in line and not any(seen.holds(file.path, number) for seen in found):
                found.append(_around(code, file, number))
                if len(found) == MAX_EXCERPTS:
                    return found
    return found


def _around(code: Codebase, file: Excerpt, line: int) -> Excerpt:
    holder = code.at(Place(file.path, line)) or file.part(line - 3, line + 3)
    return holder.model_copy(update={"hot_lines": (line,)})
