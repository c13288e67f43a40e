"""The briefing: what a model is told of a failure before its first turn.

It is sent again on every turn, so it holds only what a fix needs. A suspect is shown whole or
named in a line, since a model that sees a fragment spends a turn on reading the rest.
"""

import math
from collections.abc import Sequence

from mullover.core.check import Baseline
from mullover.core.excerpt import Excerpt, Localization
from mullover.localization import failure, listing

_FAILURE_SHARE = 0.2
_TESTS_SHARE = 0.22
_NAMED_SHARE = 0.05
_OVERDRAFTS = (0.75, 0.2)
"""The shares by which the first suspects may exceed the size. A turn to read them costs more."""
_LEAST_ROOM = 0.15
_MOST_WHOLE = 10
_MOST_NAMED = 8
_VALUES = "=> "


def briefing(found: Localization, size: int, baseline: Baseline | None, subfolder: str) -> str:
    """Return about `size` characters: the failure, its test, and the top suspects whole."""
    parts = []
    if baseline and (baseline.failing_tests or baseline.run.exit_status != 0):
        where = f" (it runs in {subfolder}/)" if subfolder else ""
        report = failure.digest(baseline, int(size * _FAILURE_SHARE)) or "It prints nothing."
        parts.append(f"The check `{baseline.run.command}` fails{where}:\n{report}")
    parts += _tests(found.tests, int(size * _TESTS_SHARE))
    if found.pattern:
        source = "\n".join(part.text.rstrip() for part in found.pattern)
        parts.append(f"A test from {found.pattern[0].path}, as a pattern:\n{source}")
    spent = sum(map(len, parts)) + int(size * _NAMED_SHARE)
    return "\n\n".join([*parts, *_suspects(found, size, spent)])


def _tests(tests: Sequence[Excerpt], size: int) -> list[str]:
    """Show the first failing test, cut down if need be, and any others that fit whole."""
    shown: list[str] = []
    for test in tests:
        text = f"{listing.heading(test)}\n{listing.code(test)}"
        if not shown and len(text) > size:
            text = f"{listing.heading(test)}\n{listing.around_failure(test, size)}"
        if not shown or sum(map(len, shown)) + len(text) <= size * 0.6:
            shown.append(text)
    return shown


def _suspects(found: Localization, size: int, spent: int) -> list[str]:
    texts = [_whole(found, suspect) for suspect in found.suspects[:_MOST_WHOLE]]
    chosen = _choose(list(map(len, texts)), size - spent, size)
    others = [s for rank, s in enumerate(found.suspects) if rank not in chosen and s.name]
    parts = [texts[rank] for rank in sorted(chosen)]
    if parts:
        has_values = any(f"\n{_VALUES}" in part for part in parts)
        legend = f" Lines with {_VALUES}are calls seen in the failing test." * has_values
        parts.insert(0, f"The most relevant code comes first.{legend}")
    if others:
        parts.append(f"Less relevant, or too long to show:\n{listing.index(others[:_MOST_NAMED])}")
    return parts


def _choose(sizes: Sequence[int], room: int, size: int) -> set[int]:
    """Return the ranks to show: the first ones, and then those that offer most for their size."""

    def cost(rank: int) -> float:
        """Characters for each chance of holding the fault, which falls with the rank."""
        return 0 if rank < len(_OVERDRAFTS) else sizes[rank] * math.pow(rank + 1, 1.5)

    chosen = set()
    for rank in sorted(range(len(sizes)), key=cost):
        overdraft = size * _OVERDRAFTS[rank] if rank < len(_OVERDRAFTS) else 0
        if sizes[rank] <= room + overdraft:
            chosen.add(rank)
            # However long the first ones are, a few short ones after them still get a place.
            room = max(room - sizes[rank], int(size * _LEAST_ROOM) if overdraft else 0)
    return chosen


def _whole(found: Localization, suspect: Excerpt) -> str:
    lines = [listing.heading(suspect), listing.code(suspect)]
    for seen in found.observed:
        if suspect.holds(seen.path, seen.line):
            lines.append(_VALUES + seen.text)
    return "\n".join(lines)
