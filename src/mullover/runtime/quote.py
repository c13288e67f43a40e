"""The upper bound on a call's cost, which depends on the reply limit that it is sent with."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from mullover.core.budget import Charge
from mullover.core.model import Price


@dataclass(frozen=True, slots=True)
class Quote:
    model: str
    price: Price | None
    input_tokens: int
    most: int
    """The reply limit that is wanted."""
    usual: int
    """The lowest limit that is worth taking so as not to wait for other calls."""
    least: int
    """The lowest limit that is worth paying for."""
    floor: Charge = Charge("")  # noqa: RUF009
    """The least to reserve: for an agent, which has no upper bound, its costliest call so far."""

    def at(self, limit: int) -> Charge:
        cost = self.price.of(self.input_tokens, limit) if self.price else None
        return Charge(self.model, self.input_tokens, limit, cost, True).at_least(self.floor)

    def up_to(self, limit: int) -> Self:
        return replace(self, most=min(self.most, limit), usual=min(self.usual, limit))

    def highest_limit(self, exceeds: Callable[[Charge], object]) -> int | None:
        """Return the highest reply limit whose bound does not exceed a budget, if any."""
        if not exceeds(self.at(self.most)):
            return self.most
        limits = range(self.least, self.most)
        fitting = bisect_left(limits, True, key=lambda limit: bool(exceeds(self.at(limit))))
        return limits[fitting - 1] if fitting else None
