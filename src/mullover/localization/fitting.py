"""Choosing what a model with only so much room gets to read."""

from collections.abc import Sequence

from mullover.core.excerpt import Excerpt, Localization
from mullover.localization.failure import abridge

_FAILURE_SHARE = 0.2
_TESTS_SHARE = 0.16
_FIRST_SHARE, _LATER_SHARE = 0.7, 0.5
"""Of the room that is left, so that one long function does not crowd out all the next."""
_SURE_OF_ROOM = 5
_WORTH_SHOWING = 300
"""A window of fewer characters tells too little."""
_SHORT_FUNCTION = 1_000
"""Up to this size a function is more use whole than the room that narrowing it would save."""
_SHORT_DOCSTRING = 200


def fit(localization: Localization, characters: int) -> Localization:
    """The findings, cut so that the failure and every `shown` come to at most `characters`."""
    if not (
        localization.failure or localization.files or localization.tests or localization.suspects
    ):
        return localization
    room = max(characters, 0)
    files = _fill(localization.files, room)
    room -= _size(files)
    # Failure and tests have their shares, and also whatever the suspects do not need.
    spare = max(room - _size(localization.suspects), 0)
    for_tests = min(_size(localization.tests), max(int(room * _TESTS_SHARE), spare // 2))
    failure = abridge(localization.failure, max(int(room * _FAILURE_SHARE), spare - for_tests))
    tests = _fill(localization.tests, max(for_tests, spare - len(failure)))
    room -= len(failure) + _size(tests)
    return Localization(
        failure=failure, tests=tests, suspects=_suspects(localization.suspects, room), files=files
    )


def narrow(excerpt: Excerpt, room: int) -> Excerpt | None:
    """As much of it as fits: all, all but the docstring, or a window round its hot lines."""
    for version in (excerpt, _elided(excerpt)):
        if len(version.shown) <= room:
            return version
    cost = {number: len(line) + 1 for number, line in enumerate(excerpt.lines, excerpt.start)}

    def fits(first: int, last: int) -> bool:
        return sum(cost.get(number, room + 1) for number in range(first, last + 1)) <= room

    first = last = excerpt.hot_lines[0] if excerpt.hot_lines else excerpt.start
    if not fits(first, last):
        return None
    for line in excerpt.hot_lines[1:5]:
        if fits(min(first, line), max(last, line)):
            first, last = min(first, line), max(last, line)
    left = room - sum(cost[number] for number in range(first, last + 1))
    while min(cost.get(first - 1, room + 1), cost.get(last + 1, room + 1)) <= left:
        if cost.get(first - 1, room + 1) <= left:
            first -= 1
            left -= cost[first]
        if cost.get(last + 1, room + 1) <= left:
            last += 1
            left -= cost[last]
    return excerpt.part(first, last)


def _fill(excerpts: Sequence[Excerpt], room: int) -> tuple[Excerpt, ...]:
    kept: list[Excerpt] = []
    for excerpt in excerpts:
        if (part := _worthwhile(excerpt, room)) or (not kept and (part := narrow(excerpt, room))):
            kept.append(part)
            room -= len(part.shown)
    return tuple(kept)


def _suspects(suspects: Sequence[Excerpt], room: int) -> tuple[Excerpt, ...]:
    kept: dict[int, Excerpt] = {}
    # The ranking is often a few places out, so each of the first few is sure of a window.
    window = room // (_SURE_OF_ROOM + 1)
    promised = [min(len(s.shown), window) for s in suspects[:_SURE_OF_ROOM]]
    for rank, suspect in enumerate(suspects):
        spare = room - (sum(promised[rank + 1 :]) if window >= _WORTH_SHOWING else 0)
        share = min(
            spare, max(int(room * (_LATER_SHARE if rank else _FIRST_SHARE)), _SHORT_FUNCTION)
        )
        if len(suspect.shown) * (rank + 1) > share:
            suspect = _elided(suspect)
        if part := _worthwhile(suspect, share) if kept else narrow(suspect, share):
            kept[rank] = part
            room -= len(part.shown)
    # What is left restores those that were cut, the likeliest first.
    for rank, part in kept.items():
        fuller = narrow(suspects[rank], room + len(part.shown)) or part
        room -= len(fuller.shown) - len(part.shown)
        kept[rank] = fuller
    return tuple(kept.values())


def _worthwhile(excerpt: Excerpt, room: int) -> Excerpt | None:
    part = narrow(excerpt, room)
    return part if part and (part.text == excerpt.text or room >= _WORTH_SHOWING) else None


def _elided(excerpt: Excerpt) -> Excerpt:
    shorter = excerpt.model_copy(update={"elided": True})
    return shorter if len(excerpt.shown) - len(shorter.shown) > _SHORT_DOCSTRING else excerpt


def _size(excerpts: Sequence[Excerpt]) -> int:
    return sum(len(excerpt.shown) for excerpt in excerpts)
