"""The budget: reserve a call's upper bound before sending it, and settle on return."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Self

from mullover.core.budget import Budget, Charge, Exhausted


@dataclass(frozen=True, slots=True)
class _Total:
    calls: int = 0
    tokens: int = 0
    nanodollars: int = 0  # whole numbers, so that releasing a reservation leaves no residue

    def plus(self, charge: Charge, sign: int = 1) -> "_Total":
        return _Total(
            self.calls + sign,
            self.tokens + sign * (charge.input_tokens + charge.output_tokens),
            self.nanodollars + sign * round((charge.cost_usd or 0) * 1e9),
        )

    def breach(self, budget: Budget) -> str | None:
        """The flag of a limit that this total is over."""
        amounts = {
            "--max-calls": (self.calls, budget.max_calls),
            "--max-tokens": (self.tokens, budget.max_tokens),
            "--max-cost": (self.nanodollars / 1e9, budget.max_cost),
        }
        over = (flag for flag, (used, cap) in amounts.items() if cap is not None and used > cap)
        return next(over, None)


class Account:
    """One scope's spending. A charge must fit here and in every enclosing account."""

    def __init__(
        self, budget: Budget, earlier: Iterable[Charge] = (), parent: Self | None = None
    ) -> None:
        self._budget = budget
        self._chain: list[Self] = [self, *(parent._chain if parent else [])]
        self._settled: asyncio.Event = parent._settled if parent else asyncio.Event()
        self._spent = _Total()
        for charge in earlier:
            self._spent = self._spent.plus(charge)
        self._committed = self._spent  # spent, and reserved for the calls in flight

    def obstacle(self, bound: Charge) -> str | None:
        """The limit that rules this charge out, however cheap the calls in flight turn out."""
        breaches = (account._spent.plus(bound).breach(account._budget) for account in self._chain)
        return next(filter(None, breaches), None)

    async def reserve(self, bound: Charge) -> None:
        """Hold `bound`, waiting for the calls in flight if it may fit after them."""
        while any(a._committed.plus(bound).breach(a._budget) for a in self._chain):
            if flag := self.obstacle(bound):
                raise Exhausted("budget", f"The next call would not fit within {flag}.")
            self._settled.clear()
            await self._settled.wait()
        for account in self._chain:
            account._committed = account._committed.plus(bound)

    def settle(self, bound: Charge, actual: Charge) -> None:
        for account in self._chain:
            account._committed = account._committed.plus(bound, -1).plus(actual)
            account._spent = account._spent.plus(actual)
        self._settled.set()


class Clock:
    """A run's own time: it goes on from where the last sitting stopped."""

    def __init__(self, limit: float | None, elapsed: float = 0) -> None:
        self._limit = limit
        self._zero = time.monotonic() - elapsed
        self.kept_back = 0.0
        """Seconds at the end in which no model is asked, so that a last answer can be checked."""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._zero

    def keep_back(self, seconds: float) -> None:
        self.kept_back = min(seconds, (self._limit or 0) / 3)

    @contextmanager
    def paused(self) -> Iterator[None]:
        elapsed = self.elapsed
        try:
            yield
        finally:
            self._zero = time.monotonic() - elapsed

    @asynccontextmanager
    async def deadline(self, margin: float = 0) -> AsyncIterator[None]:
        """End the block `margin` seconds before the run's time is up."""
        left = None if self._limit is None else self._limit - margin - self.elapsed
        late = Exhausted("deadline", "The run reached --max-time.")
        if left is not None and left <= 0:
            raise late
        try:
            async with asyncio.timeout(left) as timer:
                yield
        except TimeoutError:
            if timer.expired():
                raise late from None
            raise
