"""The budget: reserve a call's upper bound before sending it, and settle on return."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self

from mullover.core.budget import Budget, Charge, Exhausted
from mullover.runtime.quote import Quote


@dataclass(frozen=True, slots=True)
class _Total:
    calls: int = 0
    tokens: int = 0
    nanodollars: int = 0  # whole numbers, so that releasing a reservation leaves no residue

    def plus(self, charge: Charge, times: int = 1) -> "_Total":
        return _Total(
            self.calls + times,
            self.tokens + times * (charge.input_tokens + charge.output_tokens),
            self.nanodollars + times * round((charge.cost_usd or 0) * 1e9),
        )

    def __add__(self, other: "_Total") -> "_Total":
        return _Total(
            self.calls + other.calls,
            self.tokens + other.tokens,
            self.nanodollars + other.nanodollars,
        )

    def padded(self, calls: int, like: "_Total") -> "_Total":
        """Add so many calls, each the average of those in `like`."""
        scale = calls / max(like.calls, 1)
        return _Total(
            self.calls + calls,
            self.tokens + round(scale * like.tokens),
            self.nanodollars + round(scale * like.nanodollars),
        )

    def breach(self, budget: Budget) -> str | None:
        """Return the flag of a limit that this total is over."""
        amounts = {
            "--max-calls": (self.calls, budget.max_calls),
            "--max-tokens": (self.tokens, budget.max_tokens),
            "--max-cost": (self.nanodollars / 1e9, budget.max_cost),
        }
        over = (flag for flag, (used, cap) in amounts.items() if cap is not None and used > cap)
        return next(over, None)


class ParentBudget(Protocol):
    """A budget shared by many runs. A run that it refuses is interrupted, and can be resumed."""

    async def reserve(self, quote: Quote) -> int: ...

    def settle(self, bound: Charge, actual: Charge | None) -> None: ...


class Account:
    """One scope's spending. A charge must fit here and in every enclosing account."""

    def __init__(
        self,
        budget: Budget,
        earlier: Iterable[Charge] = (),
        parent: Self | None = None,
        reserve_calls: int = 0,
        parent_budget: ParentBudget | None = None,
    ) -> None:
        self._budget = budget
        self._parent_budget: ParentBudget | None = (
            parent._parent_budget if parent else parent_budget
        )
        self.reserve_calls: int = reserve_calls + (parent.reserve_calls if parent else 0)
        """The calls that it must leave unspent, in the run as a whole."""
        self._chain: list[Self] = [self, *(parent._chain if parent else [])]
        self._settled: asyncio.Event = parent._settled if parent else asyncio.Event()
        self._spent = _Total()
        for charge in earlier:
            self._spent = self._spent.plus(charge)
        self._committed = self._spent  # spent, and reserved for the calls in flight
        self._waiting = 0  # on the root: the calls that are about to reserve

    def exceeded_limit(self, bound: Charge) -> str | None:
        """Return a limit that this charge exceeds, however cheap the calls in flight turn out."""
        return self._breach(bound, lambda account: account._spent)

    def _exceeded_in_flight(self, bound: Charge, calls: int = 1) -> str | None:
        """Return a limit that so many such calls may exceed, beside the calls in flight."""
        others = replace(_Total().plus(bound, calls - 1), calls=0)
        return self._breach(bound, lambda account: account._committed + others)

    def _breach(self, bound: Charge, total: Callable[[Self], _Total]) -> str | None:
        so_far = self._chain[-1]._spent
        for account in self._chain:
            needed = (
                total(account)
                .plus(bound)
                .padded(self.reserve_calls - account.reserve_calls, so_far)
            )
            if flag := needed.breach(account._budget):
                return flag
        return None

    def share(self, parts: int) -> Budget:
        """Divide the limits, not what is left, so that a resumed run gets the same share."""
        limits: dict[str, float] = {}
        for account in self._chain:
            for name, limit in account._budget.model_dump(exclude_none=True).items():
                part = limit / parts if name == "max_cost" else -(-limit // parts)
                limits[name] = min(part, limits.get(name, part))
        return Budget.model_validate(limits | {"max_time": None})

    async def reserve(self, quote: Quote) -> int:
        """Hold a call's upper bound, and return the reply limit that it is for."""
        root = self._chain[-1]
        root._waiting += 1
        try:
            limit = await self._affordable_limit(quote)
        finally:
            root._waiting -= 1
        self._hold(bound := quote.at(limit))
        if not self._parent_budget:
            return limit
        try:
            limit = await self._parent_budget.reserve(quote.up_to(limit))
        finally:
            self._book(bound, None)
        self._hold(quote.at(limit))
        return limit

    async def _affordable_limit(self, quote: Quote) -> int:
        """Share what is left among the calls that wait. If that is too little, wait for more."""
        if quote.usual < quote.most:
            await asyncio.sleep(0)  # so that the calls begun together with this one are counted
        while alone := quote.highest_limit(self.exceeded_limit):
            usual = min(quote.usual, alone)
            if not self._exceeded_in_flight(quote.at(usual)):
                shared = partial(self._exceeded_in_flight, calls=self._chain[-1]._waiting)
                return max(usual, quote.highest_limit(shared) or 0)
            self._settled.clear()
            await self._settled.wait()
        flag = self.exceeded_limit(quote.at(quote.least))
        raise Exhausted("budget", f"The next call would not fit within {flag}.")

    def _hold(self, bound: Charge) -> None:
        for account in self._chain:
            account._committed = account._committed.plus(bound)

    def settle(self, bound: Charge, actual: Charge | None) -> None:
        """Replace a reservation with the actual charge, or with None if nothing was sent."""
        self._book(bound, actual)
        if self._parent_budget:
            self._parent_budget.settle(bound, actual)

    def _book(self, bound: Charge, actual: Charge | None) -> None:
        for account in self._chain:
            account._committed = account._committed.plus(bound, -1)
            if actual:
                account._committed = account._committed.plus(actual)
                account._spent = account._spent.plus(actual)
        self._settled.set()
