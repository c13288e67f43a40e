"""Choosing the commits to test, in a search for the first bad one. It runs nothing itself."""

from collections.abc import Mapping, Sequence
from typing import Literal

Outcome = Literal["good", "bad", "skip"]
_NEARBY_SKIPS = 8  # skips in a row


class Bisection:
    """A search of a graph whose last commit is bad. Sets of commits are bit masks."""

    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        """`parents` lists each commit after its own parents. Unlisted ones count as good."""
        self._bit = {commit: 1 << number for number, commit in enumerate(parents)}
        self._ancestors: dict[str, int] = {}
        for commit, own in parents.items():
            self._ancestors[commit] = self._bit[commit]
            for parent in own:
                self._ancestors[commit] |= self._ancestors.get(parent, 0)
        self._bad = next(reversed(self._bit))
        self._left, self._skipped, self._skips_in_a_row = self._ancestors[self._bad], 0, 0
        # The most candidates that the next outcome may leave, to end within log2(n) of them.
        self._allowance = 2 ** (len(parents) - 1).bit_length() // 2

    @property
    def candidates(self) -> list[str]:
        """The commits that may be the first bad one. The last is known to be bad."""
        return [commit for commit, bit in self._bit.items() if bit & self._left]

    def choose(self) -> str | None:
        """Return the commit to test next, or None if none is left."""
        pool = self._left & ~self._skipped

        def left_at_worst(commit: str) -> int:
            if_bad = (self._ancestors[commit] & pool).bit_count()
            return max(if_bad, pool.bit_count() - if_bad)

        untested = (c for c, bit in self._bit.items() if bit & pool and c != self._bad)
        if not (ranked := sorted(untested, key=left_at_worst)):
            return None
        # Commits that do not run come in stretches, so each skip doubles the distance from the
        # middle. At first it stays among the commits that cost no extra step.
        distance = (1 << self._skips_in_a_row) - 1
        free = sum(left_at_worst(commit) <= self._allowance for commit in ranked)
        if free and self._skips_in_a_row < _NEARBY_SKIPS:
            return ranked[min(distance, free - 1)]
        return ranked[distance % len(ranked)]

    def record(self, commit: str, outcome: Outcome) -> None:
        if outcome == "skip":
            self._skipped |= self._bit[commit]
            self._skips_in_a_row += 1
            return
        self._skips_in_a_row, self._allowance = 0, self._allowance // 2
        if outcome == "good":
            self._left &= ~self._ancestors[commit]
        else:
            self._bad = commit
            self._left &= self._ancestors[commit]
