"""The briefing: what a model is told of a failure before its first turn.

It is sent again on every turn, so it holds only what a fix needs. A suspect is shown whole or
named in a line, since a model that sees a fragment spends a turn on reading the rest.
"""

from collections.abc import Sequence

from mullover.core.check import Baseline
from mullover.core.excerpt import Excerpt, Localization
from mullover.localization import failure, listing

_FAILURE_SHARE = 0.2
_TESTS_SHARE = 0.22
_OVERDRAFT = 1.5
"""How far the first suspects may stretch the size. That costs less than a turn to read them."""
_STRETCHING = 2
_MOST_WHOLE = 10
_MOST_NAMED = 8
_NAMED_SHARE = 0.06


def briefing(found: Localization, size: int, baseline: Baseline | None, subfolder: str) -> str:
    """Return about `size` characters: the failure, its test, and the top suspects whole."""
    parts = []
    if baseline and found.failure:
        where = f" (it runs in {subfolder}/)" if subfolder else ""
        report = failure.digest(baseline, int(size * _FAILURE_SHARE))
        parts.append(f"The check `{baseline.run.command}` fails{where}:\n{report}")
    parts += _tests(found.tests, int(size * _TESTS_SHARE))
    if found.pattern:
        source = "".join(part.text for part in found.pattern).rstrip()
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
    whole: list[str] = []
    named: list[str] = []
    for rank, suspect in enumerate(found.suspects):
        text = "\n".join([listing.heading(suspect), listing.code(suspect), *_values(found, suspect)])
        limit = size * _OVERDRAFT if rank < _STRETCHING else size
        if rank < _MOST_WHOLE and spent + len(text) <= limit:
            whole.append(text)
            spent += len(text)
        elif len(named) < _MOST_NAMED and suspect.name:
            named.append(f"{suspect.path}:{suspect.start}-{suspect.end} {suspect.name}")
    parts = ["The code that matters most, likeliest first:", *whole] if whole else []
    return [*parts, "\n".join(["Also likely, and not shown:", *named])] if named else parts


def _values(found: Localization, suspect: Excerpt) -> list[str]:
    return [
        f"In {seen.test.partition('[')[0].rpartition('::')[2]}: {seen.text}"
        for seen in found.observed
        if suspect.holds(seen.path, seen.line)
    ]
