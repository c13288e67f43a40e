"""Truncating a localization to a budget of characters."""

from collections.abc import Sequence

from mullover.core.excerpt import Excerpt, Localization
from mullover.localization.failure import abridge

_FAILURE_SHARE = 0.2
_TESTS_SHARE = 0.16
_FIRST_SHARE, _LATER_SHARE = 0.7, 0.5
"""Shares of the remaining budget, so that one long function does not crowd out the rest."""
_GUARANTEED_SUSPECTS = 5
_MIN_WINDOW = 300
"""The fewest characters that make a useful window."""
_SHORT_FUNCTION = 1_000
"""The size up to which a function is shown whole, since truncating it would save little."""
_SHORT_DOCSTRING = 200


def fit(localization: Localization, characters: int) -> Localization:
    """Truncate so that the failure and every excerpt's `shown` total at most `characters`."""
    if not (
        localization.failure or localization.files or localization.tests or localization.suspects
    ):
        return localization
    budget = max(characters, 0)
    files = _fill(localization.files, budget)
    budget -= _size(files)
    # Failure and tests have their shares, and also whatever the suspects do not need.
    spare = max(budget - _size(localization.suspects), 0)
    for_tests = min(_size(localization.tests), max(int(budget * _TESTS_SHARE), spare // 2))
    failure = abridge(localization.failure, max(int(budget * _FAILURE_SHARE), spare - for_tests))
    tests = _fill(localization.tests, max(for_tests, spare - len(failure)))
    budget -= len(failure) + _size(tests)
    return Localization(
        failure=failure, tests=tests, suspects=_suspects(localization.suspects, budget), files=files
    )


def truncate(excerpt: Excerpt, budget: int) -> Excerpt | None:
    """Return what fits: all, all but the docstring, or a window around the hot lines."""
    for version in (excerpt, _elided(excerpt)):
        if len(version.shown) <= budget:
            return version
    cost = {number: len(line) + 1 for number, line in enumerate(excerpt.lines, excerpt.start)}

    def fits(first: int, last: int) -> bool:
        return sum(cost.get(number, budget + 1) for number in range(first, last + 1)) <= budget

    first = last = excerpt.hot_lines[0] if excerpt.hot_lines else excerpt.start
    if not fits(first, last):
        return None
    for line in excerpt.hot_lines[1:5]:
        if fits(min(first, line), max(last, line)):
            first, last = min(first, line), max(last, line)
    left = budget - sum(cost[number] for number in range(first, last + 1))
    while min(cost.get(first - 1, budget + 1), cost.get(last + 1, budget + 1)) <= left:
        if cost.get(first - 1, budget + 1) <= left:
            first -= 1
            left -= cost[first]
        if cost.get(last + 1, budget + 1) <= left:
            last += 1
            left -= cost[last]
    return excerpt.part(first, last)


def _fill(excerpts: Sequence[Excerpt], budget: int) -> tuple[Excerpt, ...]:
    kept: list[Excerpt] = []
    for excerpt in excerpts:
        if (part := _useful_part(excerpt, budget)) or (
            not kept and (part := truncate(excerpt, budget))
        ):
            kept.append(part)
            budget -= len(part.shown)
    return tuple(kept)


def _suspects(suspects: Sequence[Excerpt], budget: int) -> tuple[Excerpt, ...]:
    kept: dict[int, Excerpt] = {}
    # The ranking is often a few places out, so each of the first few is guaranteed a window.
    window = budget // (_GUARANTEED_SUSPECTS + 1)
    reserved = [min(len(s.shown), window) for s in suspects[:_GUARANTEED_SUSPECTS]]
    for rank, suspect in enumerate(suspects):
        spare = budget - (sum(reserved[rank + 1 :]) if window >= _MIN_WINDOW else 0)
        share = min(
            spare, max(int(budget * (_LATER_SHARE if rank else _FIRST_SHARE)), _SHORT_FUNCTION)
        )
        if len(suspect.shown) * (rank + 1) > share:
            suspect = _elided(suspect)
        if part := _useful_part(suspect, share) if kept else truncate(suspect, share):
            kept[rank] = part
            budget -= len(part.shown)
    # What is left restores those that were cut, the likeliest first.
    for rank, part in kept.items():
        fuller = truncate(suspects[rank], budget + len(part.shown)) or part
        budget -= len(fuller.shown) - len(part.shown)
        kept[rank] = fuller
    return tuple(kept.values())


def _useful_part(excerpt: Excerpt, budget: int) -> Excerpt | None:
    part = truncate(excerpt, budget)
    return part if part and (part.text == excerpt.text or budget >= _MIN_WINDOW) else None


def _elided(excerpt: Excerpt) -> Excerpt:
    shorter = excerpt.model_copy(update={"elided": True})
    return shorter if len(excerpt.shown) - len(shorter.shown) > _SHORT_DOCSTRING else excerpt


def _size(excerpts: Sequence[Excerpt]) -> int:
    return sum(len(excerpt.shown) for excerpt in excerpts)
