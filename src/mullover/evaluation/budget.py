"""The budget that all trials share. Reservations are stored first, so they survive a kill."""

from dataclasses import dataclass

from mullover.core.budget import Budget, Charge, Exhausted
from mullover.evaluation.store import ChargedTable, Store
from mullover.runtime.ledger import Account
from mullover.runtime.quote import Quote


class SharedBudget:
    def __init__(self, store: Store, budget: Budget) -> None:
        usage, cost = store.spent()
        tokens = usage.input_tokens + usage.output_tokens
        spent = {"max_calls": usage.calls, "max_tokens": tokens, "max_cost": cost}
        limits = budget.model_dump(exclude_none=True, exclude={"max_time"})
        left = {name: max(limit - spent[name], 0) for name, limit in limits.items()}
        self.store, self.account = store, Account(Budget.model_validate(left))
        self.refusal: str | None = None
        """Why a call was refused. All later ones are too, so cheap trials do not get ahead."""


@dataclass
class TrialBudget:
    """The access of one trial, or of its grading, to the shared budget."""

    shared: SharedBudget
    row: int
    table: ChargedTable = "trials"
    refused: bool = False

    async def reserve(self, quote: Quote) -> int:
        shared = self.shared
        try:
            if not shared.refusal:
                limit = await shared.account.reserve(quote)
                self._charge(quote.at(limit))
                return limit
        except Exhausted as spent:
            shared.refusal = shared.refusal or str(spent)
        self.refused = True
        raise Exhausted("cancelled", f"The evaluation's budget ran out. {shared.refusal}")

    def settle(self, bound: Charge, actual: Charge | None) -> None:
        self.shared.account.settle(bound, actual)
        with self.shared.store.transaction():
            self._charge(bound, -1)
            if actual:
                self._charge(actual)

    def _charge(self, charge: Charge, sign: int = 1) -> None:
        self.shared.store.charge(self.row, charge, sign, self.table)
