"""Code as the briefing shows it: with line numbers, and a mark wherever lines are left out."""

from collections.abc import Container, Iterable
from itertools import groupby

from mullover.core.excerpt import Excerpt

_LONG_DOCSTRING = 150  # characters
_LONGEST_LINE = 500


def heading(excerpt: Excerpt) -> str:
    owner = excerpt.name.rpartition(".")[0]
    return f"{excerpt.path}, in {owner}:" if owner else f"{excerpt.path}:"


def index(definitions: Iterable[Excerpt]) -> str:
    """Return a line for each, in the form that the tool `read` takes."""
    return "\n".join(f"{one.path}:{one.start}-{one.end} {one.name}" for one in definitions)


def code(excerpt: Excerpt) -> str:
    """Return every line, except the body of a long docstring."""
    return _numbered(excerpt, _docstring_body(excerpt))


def around_failure(test: Excerpt, size: int) -> str:
    """Return about `size` characters of a long test: those nearest to where it failed."""
    cost = {number: len(line) + 6 for number, line in enumerate(test.lines, test.start)}
    failed = test.hot_lines[0] if test.hot_lines else test.body or test.start
    name = test.name.rpartition(".")[2]
    signature = next((n for n, line in enumerate(test.lines, test.start) if name in line), failed)

    def distance(number: int) -> int:
        if number == signature:
            return 0
        return failed - number if number <= failed else 3 * (number - failed)  # Those never ran.

    hidden = set(_docstring_body(test))
    for number in sorted(cost.keys() - hidden, key=distance):
        if (size := size - min(cost[number], _LONGEST_LINE)) < 0 and distance(number):
            hidden.add(number)
    return _numbered(test, hidden)


def _docstring_body(excerpt: Excerpt) -> range:
    """Return the lines between a long docstring's summary and its end."""
    if not excerpt.docstring:
        return range(0)
    first, last = excerpt.docstring
    lines = excerpt.part(first, last).lines
    summary = next((at for at, line in enumerate(lines[:3]) if line.rstrip().endswith(".")), 1)
    is_long = sum(map(len, lines[summary + 1 : -1])) > _LONG_DOCSTRING
    return range(first + summary + 1, last) if is_long else range(0)


def _numbered(excerpt: Excerpt, hidden: Container[int]) -> str:
    shown = []
    numbered = enumerate(excerpt.lines, excerpt.start)
    for is_hidden, group in groupby(numbered, key=lambda pair: pair[0] in hidden):
        lines = list(group)
        if is_hidden:
            shown.append(f"[lines {lines[0][0]}-{lines[-1][0]} left out]")
        else:
            shown += (f"{number}|{_clip(line)}" for number, line in lines)
    return "\n".join(shown)


def _clip(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}[the rest is left out]"
