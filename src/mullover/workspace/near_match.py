"""Finding a search text that a model did not copy exactly."""

import math
import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from itertools import islice, pairwise

from mullover.core.excerpt import Excerpt

_TOKEN = re.compile(r"\w+|\S")
_WORD = re.compile(r"\w")
_INDENT = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
_SHOWN_LINES = 12
_LONGEST_LINE = 200


def loose_matches(text: str, search: str) -> list[re.Match[str]]:
    """Return the first two places that differ from `search` only in white space."""
    if not (tokens := _TOKEN.findall(search)):
        return []
    parts = (rf"\b{token}\b" if _WORD.match(token) else re.escape(token) for token in tokens)
    pattern = re.compile(r"\s*".join(parts))
    if not (first := pattern.search(text)):
        return []
    return [first, *islice(pattern.finditer(text, first.start() + 1), 1)]


def replace_loosely(match: re.Match[str], search: str, replace: str) -> str | None:
    """Return the text with the match replaced, and the new lines indented like the old ones.

    Return None if the two are nested differently, so that no indentation is clearly right.
    """
    text, start, end = match.string, *match.span()
    line_start = text.rfind("\n", 0, start) + 1
    starts_line = not text[line_start:start].strip()
    if not replace.strip():
        rest_of_line = re.compile(r"[ \t]*(\n|\Z)").match(text, end)
        if starts_line and rest_of_line:
            start, end = line_start, rest_of_line.end()
        return text[:start] + text[end:]

    old, new = _indents(search), _indents(replace)
    pairs = list(_paired_indents(search.strip(), match[0]))
    # A first line with no indentation may only have been copied from its first word on.
    if starts_line and (old[0] or "" in new[1:]):
        pairs.append((old[0], text[line_start:start]))
    if len(levels := dict(pairs)) < len(set(pairs)):
        return None
    scale = _scale(levels, [*old, *new], _indents(text))
    body = _INDENT.sub(lambda indent: _fitted(indent[0], levels, scale), replace).strip()

    indent = text[line_start:start] if starts_line else ""
    start -= len(indent)
    if starts_line:
        indent = _fitted(new[0], {old[0]: indent}, scale)
    above, below = (
        "\n" * (ours.count("\n") - theirs.count("\n"))
        for theirs, ours in zip(_margins(search), _margins(replace), strict=True)
    )
    return text[:start] + above + indent + body + below + text[end:]


def nearest_lines(path: str, text: str, search: str) -> str:
    """Return the numbered lines that are most like `search`, or nothing if none is close."""
    lines = [line[:_LONGEST_LINE] for line in text.split("\n")]
    bare = [line.strip() for line in lines]
    wanted = [line.strip()[:_LONGEST_LINE] for line in search.strip().split("\n")]
    starts = {
        max(0, at - wanted.index(anchor))
        for anchor in sorted(wanted, key=len)[-3:]
        for close in get_close_matches(anchor, set(bare), n=2, cutoff=0.5)
        for at in islice((at for at, line in enumerate(bare) if line == close), 20)
    }
    if not starts:
        return ""

    def likeness(start: int) -> float:
        window = " ".join(bare[start : start + len(wanted)])
        return SequenceMatcher(None, _TOKEN.findall(window), _TOKEN.findall(search)).ratio()

    first = max(sorted(starts), key=likeness)
    last = min(first + len(wanted), len(lines))
    if last - first > _SHOWN_LINES:  # so show where they begin to differ
        differs = next((at for at in range(first, last) if bare[at] != wanted[at - first]), first)
        first = max(first, differs - 2)
    first, last = max(0, first - 1), min(last, first + _SHOWN_LINES) + 1
    return Excerpt(path=path, start=first + 1, text="\n".join(lines[first:last]).rstrip()).numbered


def _indents(text: str) -> list[str]:
    return _INDENT.findall(text) or [""]


def _margins(text: str) -> tuple[str, str]:
    return text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]


def _paired_indents(search: str, found: str) -> Iterator[tuple[str, str]]:
    """Yield both indentations of each token, after the first, that starts a line in both."""

    def gaps(text: str) -> Iterator[str]:
        return (text[a.end() : b.start()] for a, b in pairwise(_TOKEN.finditer(text)))

    for theirs, ours in zip(gaps(search), gaps(found), strict=True):
        if "\n" in theirs and "\n" in ours:
            yield theirs.rpartition("\n")[2], ours.rpartition("\n")[2]


def _scale(levels: dict[str, str], written: list[str], in_file: list[str]) -> tuple[str, float]:
    """Return the file's indentation character, and how many stand for one of the model's."""
    theirs, ours = "".join(written)[:1], "".join([*levels.values(), *in_file, *written, " "])[0]
    low, high = min(levels, key=len, default=""), max(levels, key=len, default="")
    if len(high) > len(low):
        return ours, (len(levels[high]) - len(levels[low])) / (len(high) - len(low))
    if theirs in ("", ours):
        return ours, 1
    if ours == "\t":
        return ours, 1 / math.gcd(*map(len, written))
    return ours, min(filter(None, map(len, in_file)))


def _fitted(indent: str, levels: dict[str, str], scale: tuple[str, float]) -> str:
    """Translate an indentation, from the nearest one whose counterpart in the file is known."""
    if indent in levels or not levels:
        return levels.get(indent, indent)
    nearest = min(levels, key=lambda level: abs(len(level) - len(indent)))
    character, factor = scale
    return character * (len(levels[nearest]) + round((len(indent) - len(nearest)) * factor))
