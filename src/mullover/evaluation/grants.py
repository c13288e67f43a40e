"""What a run on another machine holds of the overall budget."""

import asyncio
from collections.abc import Callable

from mullover.core.budget import Charge, Exhausted
from mullover.core.errors import MulloverError
from mullover.evaluation.worker import Refusal, Reserve, Settle, Withdraw
from mullover.runtime.ledger import ParentBudget


class Grants:
    def __init__(
        self, parent_budget: ParentBudget, answer: Callable[[int, Refusal], object]
    ) -> None:
        self._parent_budget, self._answer = parent_budget, answer
        self._asked: dict[int, asyncio.Task[bool]] = {}
        self._held: list[Charge] = []

    def take(self, message: Reserve | Withdraw | Settle) -> None:
        match message:
            case Reserve(ticket, bound):
                self._asked[ticket] = asyncio.create_task(self._grant(ticket, bound))
            case Withdraw(ticket, bound):
                asked = self._asked.pop(ticket)
                if not asked.cancel() and asked.result():  # it crossed with the grant
                    self._settle(bound, None)
            case Settle(bound, actual):
                self._settle(bound, actual)

    def close(self) -> None:
        for task in self._asked.values():
            task.cancel()
        for bound in list(self._held):  # it may have been sent
            self._settle(bound, bound)

    async def _grant(self, ticket: int, bound: Charge) -> bool:
        try:
            await self._parent_budget.reserve(bound)
        except (Exhausted, MulloverError) as error:
            self._answer(ticket, error if isinstance(error, MulloverError) else str(error))
            return False
        self._held.append(bound)
        self._answer(ticket, None)
        return True

    def _settle(self, bound: Charge, actual: Charge | None) -> None:
        self._held.remove(bound)
        self._parent_budget.settle(bound, actual)
