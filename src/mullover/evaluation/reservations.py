"""The driver's record of what a remote run has reserved from the shared budget."""

import asyncio
from collections.abc import Callable

from mullover.core.budget import Charge, Exhausted
from mullover.core.errors import MulloverError
from mullover.evaluation.worker import Refusal, Reserve, Settle, Withdraw
from mullover.runtime.ledger import ParentBudget


class Reservations:
    def __init__(
        self, parent_budget: ParentBudget, answer: Callable[[int, Refusal], object]
    ) -> None:
        self._parent_budget, self._answer = parent_budget, answer
        self._asked: dict[int, asyncio.Task[bool]] = {}
        self._held: list[Charge] = []

    def take(self, message: Reserve | Withdraw | Settle) -> None:
        match message:
            case Reserve(request_id, bound):
                self._asked[request_id] = asyncio.create_task(self._grant(request_id, bound))
            case Withdraw(request_id, bound):
                asked = self._asked.pop(request_id)
                if not asked.cancel() and asked.result():  # it was granted in the meantime
                    self._settle(bound, None)
            case Settle(bound, actual):
                self._settle(bound, actual)

    def close(self) -> None:
        for task in self._asked.values():
            task.cancel()
        for bound in list(self._held):  # it may have been sent
            self._settle(bound, bound)

    async def _grant(self, request_id: int, bound: Charge) -> bool:
        try:
            await self._parent_budget.reserve(bound)
        except (Exhausted, MulloverError) as error:
            self._answer(request_id, error if isinstance(error, MulloverError) else str(error))
            return False
        self._held.append(bound)
        self._answer(request_id, None)
        return True

    def _settle(self, bound: Charge, actual: Charge | None) -> None:
        self._held.remove(bound)
        self._parent_budget.settle(bound, actual)
