"""Budget limits, and the usage that is counted against them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt

from mullover.core.frozen import Frozen
from mullover.core.text import count

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Budget(Frozen):
    """Limits for a whole run. One left at None takes its configured or default value."""

    max_cost: Amount | None = None
    """US dollars."""
    max_tokens: NonNegativeInt | None = None
    """Input and output together."""
    max_calls: NonNegativeInt | None = None
    """Every attempt counts, a failed one too."""
    max_time: Amount | None = None
    """Seconds."""

    def over(self, defaults: Self) -> Self:
        """These limits, with the gaps filled from `defaults`."""
        return defaults.model_copy(update=self.model_dump(exclude_none=True))

    def __str__(self) -> str:
        limits = (
            self.max_calls is not None and count(self.max_calls, "call"),
            self.max_tokens is not None and count(self.max_tokens, "token"),
            self.max_cost is not None and f"${self.max_cost:g}",
            self.max_time is not None and f"{self.max_time:g} s",
        )
        return ", ".join(limit for limit in limits if limit)


DEFAULT_BUDGET = Budget(max_cost=2, max_tokens=1_000_000, max_calls=200, max_time=1800)


class Exhausted(Exception):
    """The budget is spent. This unwinds the technique, and the run returns its best so far."""

    def __init__(self, reason: Literal["budget", "deadline", "cancelled"], message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Hopeless(Exhausted):
    """More spending would not help. As after an interruption, `resume` may go on all the same."""

    def __init__(self, message: str) -> None:
        super().__init__("cancelled", message)


@dataclass(frozen=True, slots=True)
class Charge:
    """The cost of one attempt at a model call, or an upper bound on it."""

    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    estimated: bool = False
    cached_tokens: int = 0
    reasoning_tokens: int = 0

    def at_least(self, other: "Charge") -> Self:
        costs = [charge.cost_usd for charge in (self, other) if charge.cost_usd is not None]
        return replace(
            self,
            input_tokens=max(self.input_tokens, other.input_tokens),
            output_tokens=max(self.output_tokens, other.output_tokens),
            cost_usd=max(costs, default=None),
        )


class ModelUsage(Frozen):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0
    """The total cost, or None if any price is unknown."""
    estimated: bool = False
    """Some calls did not report their tokens, or were cut short and count at their upper bound."""
    cached_tokens: int = 0
    """The part of `input_tokens` that was read from a cache."""
    reasoning_tokens: int = 0
    """The part of `output_tokens` that was thinking, where the provider says."""

    @classmethod
    def of(cls, charges: list[Charge]) -> Self:
        costs = [charge.cost_usd for charge in charges if charge.cost_usd is not None]
        return cls(
            calls=len(charges),
            input_tokens=sum(charge.input_tokens for charge in charges),
            output_tokens=sum(charge.output_tokens for charge in charges),
            cost_usd=round(sum(costs), 10) if len(costs) == len(charges) else None,
            estimated=any(charge.estimated for charge in charges),
            cached_tokens=sum(charge.cached_tokens for charge in charges),
            reasoning_tokens=sum(charge.reasoning_tokens for charge in charges),
        )

    def __add__(self, other: "ModelUsage") -> "ModelUsage":
        ours, theirs = self.cost_usd, other.cost_usd
        return ModelUsage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None if ours is None or theirs is None else round(ours + theirs, 10),
            estimated=self.estimated or other.estimated,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            reasoning_tokens=self.reasoning_tokens + other.reasoning_tokens,
        )


class Usage(ModelUsage):
    by_model: dict[str, ModelUsage] = {}


def tally(charges: Iterable[Charge]) -> Usage:
    every = list(charges)
    by_model = {
        model: ModelUsage.of([charge for charge in every if charge.model == model])
        for model in sorted({charge.model for charge in every})
    }
    return Usage.of(every).model_copy(update={"by_model": by_model})
