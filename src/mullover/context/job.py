"""What a technique works with: the task, the models, the code, the evidence and the tools."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mullover.core.thought import Thought
from mullover.runtime.pool import ModelRef, apportion
from mullover.tasks.definition import Definition, Step
from mullover.tasks.task import Task, definition_of
from mullover.tools.repository import FailureContext, Repository
from mullover.tools.toolbox import Toolbox

_DEFAULT_MIX = (3, 2)


@dataclass(frozen=True)
class Job:
    task: Task
    workers: tuple[ModelRef, ...]
    tools: Toolbox
    techniques: Mapping[str, Callable[..., Any]]
    """By name, each with the run's settings."""
    judge: ModelRef | None = None
    ratio: tuple[int, ...] | None = None
    repository: Repository | None = None
    case: FailureContext = field(default_factory=FailureContext)
    variant: int = 0
    """Which of several tries at one problem this is. Each but the first is sampled, not greedy."""
    sample: bool = False
    """It is one of several tries, so the run does not hang on it."""
    aside: bool = False
    """This is a part of the problem, so it wants words, and the check is not for it."""

    @property
    def definition(self) -> Definition:
        return definition_of(self.task)

    @property
    def code(self) -> Repository:
        assert self.repository, "only steps with a proof touch the code, and they need a repository"
        return self.repository

    @property
    def checked(self) -> bool:
        """Whether the answer is a patch, and the check its judge."""
        return bool(self.case.check) and not self.aside

    @property
    def small(self) -> bool:
        return all(seat.abilities.small for seat in self.workers)

    @property
    def lead(self) -> ModelRef:
        """The model to ask, where only one is asked. The variants go round them all."""
        return self.seats(1, self.variant)[0]

    @property
    def writers(self) -> list[ModelRef]:
        """Without a model whose share is 0, which only judges and stands in."""
        shares = self.ratio or (1,) * len(self.workers)
        return [seat for seat, share in zip(self.workers, shares, strict=True) if share]

    def narrowly(self, seat: ModelRef) -> bool:
        """Whether this model is to mend the suspects one at a time, by continuing their text."""
        return (
            seat.abilities.small
            and seat.abilities.prefill
            and bool(self.case.localization.suspects)
        )

    def proof(self, step: Step) -> str | None:
        """What code will check of this step. Without a repository it is all advice."""
        return step.proof if self.repository and not self.aside else None

    def seats(
        self, slots: int, start: int = 0, mix: tuple[int, ...] | None = None
    ) -> list[ModelRef]:
        """Who writes each of so many thoughts."""
        mixes = (self.ratio, mix, _DEFAULT_MIX, (1,) * len(self.workers))
        shares = next(mix for mix in mixes if mix and len(mix) == len(self.workers))
        return [self.workers[owner] for owner in apportion(shares, slots, start=start)]

    def judge_of(self, thought: Thought | None, sample: int = 0) -> ModelRef:
        """The named judge; else, where there is one, a model other than the author."""
        author = thought and thought.model
        others = [seat for seat in self.workers if seat.name != author] or self.workers
        return self.judge or others[sample % len(others)]
