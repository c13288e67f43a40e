"""The driver's record of what a remote run has reserved from the shared budget."""

import asyncio
from collections.abc import Callable

from mullover.core.budget import Charge, Exhausted
from mullover.core.errors import MulloverError
from mullover.evaluation.worker import Grant, Reserve, Settle, Withdraw
from mullover.runtime.ledger import ParentBudget
from mullover.runtime.quote import Quote


class Reservations:
    def __init__(self, parent_budget: ParentBudget, answer: Callable[[int, Grant], object]) -> None:
        self._parent_budget, self._answer = parent_budget, answer
        self._asked: dict[int, asyncio.Task[Charge | None]] = {}
        self._held: list[Charge] = []

    def take(self, message: Reserve | Withdraw | Settle) -> None:
        match message:
            case Reserve(request_id, quote):
                self._asked[request_id] = asyncio.create_task(self._grant(request_id, quote))
            case Withdraw(request_id):
                asked = self._asked.pop(request_id)
                if not asked.cancel() and (bound := asked.result()):  # granted in the meantime
                    self._settle(bound, None)
            case Settle(bound, actual):
                self._settle(bound, actual)

    def close(self) -> None:
        for task in self._asked.values():
            task.cancel()
        for bound in list(self._held):  # it may have been sent
            self._settle(bound, bound)

    async def _grant(self, request_id: int, quote: Quote) -> Charge | None:
        try:
            limit = await self._parent_budget.reserve(quote)
        except (Exhausted, MulloverError) as error:
            self._answer(request_id, error if isinstance(error, MulloverError) else str(error))
            return None
        self._held.append(bound := quote.at(limit))
        self._answer(request_id, limit)
        return bound

    def _settle(self, bound: Charge, actual: Charge | None) -> None:
        self._held.remove(bound)
        self._parent_budget.settle(bound, actual)
