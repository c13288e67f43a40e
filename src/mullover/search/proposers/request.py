"""What a proposer is asked for, and what it returns."""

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
    """The children's depth; 0 outside a search."""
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
    """Whether the search had reached a state when this request was made."""

    def authors(self, job: Job, step: Step, count: int) -> list[ModelRef]:
        """Return the model for each child. This is settled before any reply can race another."""
        if self.model is not None:
            return [job.writers[self.model]] * count
        return job.assign(count, self.serial * count, step.mix)


Proposer = Callable[[Context], Awaitable[list[Thought]]]
ProposalStrategy = Callable[[Context, ExpansionRequest, Step], Awaitable[list[Proposer]]]
"""Divides one parent's children among proposers that can run at once."""


def by_author(authors: list[ModelRef]) -> dict[ModelRef, list[int]]:
    """Return the positions of each model's children."""
    return {model: [n for n, a in enumerate(authors) if a == model] for model in authors}


def dead_end(ctx: Context, parent: Thought, step: Step, model: ModelRef, why: Exception) -> Thought:
    """Record an unusable reply, to show what the run paid for."""
    thought = ctx.add(parent, step.name, f"(No usable reply. {why})", model=model.name)
    return ctx.assess(thought, 0, "check", str(why))
