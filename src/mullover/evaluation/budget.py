"""The one budget over all trials. What it grants is stored first, so it holds after a kill too."""

from dataclasses import dataclass

from mullover.core.budget import Budget, Charge, Exhausted
from mullover.evaluation.store import Store
from mullover.runtime.ledger import Account


class SharedBudget:
    def __init__(self, store: Store, budget: Budget) -> None:
        usage, cost = store.spent()
        tokens = usage.input_tokens + usage.output_tokens
        spent = {"max_calls": usage.calls, "max_tokens": tokens, "max_cost": cost}
        limits = budget.model_dump(exclude_none=True, exclude={"max_time"})
        left = {name: max(limit - spent[name], 0) for name, limit in limits.items()}
        self.store, self.account = store, Account(Budget.model_validate(left))
        self.refusal: str | None = None
        """Once one call is refused all are, so that cheap trials do not get ahead of dear ones."""


@dataclass
class TrialBudget:
    """One trial's share in it."""

    purse: SharedBudget
    trial: int
    refused: bool = False

    async def reserve(self, bound: Charge) -> None:
        purse = self.purse
        try:
            if not purse.refusal:
                await purse.account.reserve(bound)
                purse.store.charge(self.trial, bound)
                return
        except Exhausted as spent:
            purse.refusal = purse.refusal or str(spent)
        self.refused = True
        raise Exhausted("cancelled", f"The evaluation's budget ran out. {purse.refusal}")

    def settle(self, bound: Charge, actual: Charge | None) -> None:
        self.purse.account.settle(bound, actual)
        with self.purse.store.transaction():
            self.purse.store.charge(self.trial, bound, -1)
            if actual:
                self.purse.store.charge(self.trial, actual)
