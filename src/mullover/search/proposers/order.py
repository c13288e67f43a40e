"""What a branch is handed."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from mullover.context import Context
from mullover.context.job import Job
from mullover.core.thought import Thought
from mullover.runtime.pool import ModelRef
from mullover.tasks.definition import Step


@dataclass(frozen=True)
class ExpansionRequest:
    """A request for a parent's children."""

    parent: Thought
    depth: int = 0
    """The children's; 0 outside a search."""
    levels_left: int = 1
    """The children's own level included."""
    serial: int = 0
    """How many expansions the search asked for before this one."""
    model: int | None = None
    """The one model that is to make one call."""
    judged: bool = True
    tried: tuple[Thought, ...] = ()
    """The parent's earlier children."""
    known: Callable[[str], bool] = lambda state: False
    """Whether the search had reached a state when this order was given."""

    def seats(self, job: Job, step: Step, count: int) -> list[ModelRef]:
        """Who writes each child. That is settled here, before any reply can race another."""
        if self.model is not None:
            return [job.writers[self.model]] * count
        return job.seats(count, self.serial * count, step.mix)


Proposer = Callable[[Context], Awaitable[list[Thought]]]
ProposalStrategy = Callable[[Context, ExpansionRequest, Step], Awaitable[list[Proposer]]]
"""Shares out one parent's children, as proposers that can run at once."""


def by_seat(seats: list[ModelRef]) -> dict[ModelRef, list[int]]:
    """The slots of each."""
    return {seat: [n for n, s in enumerate(seats) if s == seat] for seat in dict.fromkeys(seats)}
