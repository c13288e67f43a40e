"""Finding copies of suspicious code, which may need the same fix."""

from collections.abc import Callable

from mullover.core.excerpt import Excerpt
from mullover.localization.codebase import Codebase, Place
from mullover.localization.lexical import code_lines
from mullover.localization.spectrum import Spectrum

_SHORTEST_LINE = 30
_MOST_COPIES = 3
"""A line that more functions hold is an idiom, and no copy."""
_MOST_LINES = 8


def twins(
    code: Codebase, suspect: Excerpt, spectrum: Spectrum, allowed: Callable[[str], bool]
) -> list[Excerpt]:
    """Return the functions that no failing test ran, and that repeat a hottest line of this one."""
    suspicion = {n: spectrum.get(Place(suspect.path, n), 0) for n in code_lines(suspect)}
    best = max(suspicion.values(), default=0)
    hottest = [suspect.lines[n - suspect.start].strip() for n in suspicion if suspicion[n] == best]
    found = []
    for line in [line for line in hottest if len(line) >= _SHORTEST_LINE][:_MOST_LINES]:
        paths = [path for path, text in code.texts.items() if line in text and allowed(path)]
        if len(paths) <= _MOST_COPIES + 1:
            copies = [
                other
                for path in paths
                for other in code.outline(path)
                if other.body and line in other.text and other != suspect
            ]
            found += copies if len(copies) <= _MOST_COPIES else []
    return [twin for twin in found if not _ran(twin, spectrum)]


def _ran(function: Excerpt, spectrum: Spectrum) -> bool:
    return any(Place(function.path, n) in spectrum for n in range(function.body, function.end + 1))
