"""What a technique works with: the task, the models, the code, the evidence and the tools."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mullover.context.repository import FailureContext, Repository
from mullover.context.requirements import Requirements
from mullover.core.check import CheckSpec
from mullover.core.thought import Thought
from mullover.models.profile import ModelProfile
from mullover.runtime.pool import ModelRef, apportion
from mullover.tasks.definition import Definition
from mullover.tasks.task import Task, definition_of
from mullover.tools.toolbox import Toolbox
from mullover.verification.verifier import Verifier

_DEFAULT_MIX = (3, 2)


@dataclass(frozen=True)
class Job:
    task: Task
    workers: tuple[ModelRef, ...]
    tools: Toolbox
    techniques: Mapping[str, Callable[..., Any]]
    """The built-in techniques by name, each with the run's settings."""
    judge: ModelRef | None = None
    escalation: tuple[ModelRef, ...] = ()
    """The models of `--escalate`, in order."""
    ratio: tuple[int, ...] | None = None
    repository: Repository | None = None
    failure: FailureContext = field(default_factory=FailureContext)
    verifier: Verifier | None = None
    """Decides whether a patch is right."""
    requirements: Requirements = field(default_factory=Requirements)
    answer_verifier: Verifier | None = None
    """Decides whether an answer's text meets the requirements."""
    suite_spec: CheckSpec | None = None
    """How to run the existing tests where no check fails. Without a command, code finds one."""
    since: str | None = None
    """A commit at which the check's tests passed."""
    audits: bool = False
    """Whether a patch that passes is audited."""
    always_challenges: bool = False
    """Whether a model tries to break such a patch, even if code has no doubt."""
    briefing: str = ""
    """What prompts say of the failure, in place of its localization."""
    is_last_task: bool = True
    """False if a later task of a chain builds on this one."""
    wants_patch: bool = False
    """Every technique must answer with a patch."""
    variant: int = 0
    """Which of several tries at one problem this is. Each but the first is sampled, not greedy."""
    sample: bool = False
    """This is one of several tries, so the run does not depend on it."""
    subproblem: bool = False
    """This is a part of the problem, so it leaves the code as it is."""

    @property
    def definition(self) -> Definition:
        return definition_of(self.task)

    @property
    def on_code(self) -> bool:
        """Whether the task's steps work on a repository. Otherwise they are only advice."""
        return bool(self.repository) and self.definition.on_code and not self.subproblem

    @property
    def can_verify(self) -> bool:
        """Whether code tells a right answer from a wrong one. Otherwise models judge."""
        return bool(self.verifier) or self.requirements.has_verifier

    @property
    def suite_is_check(self) -> bool:
        """Whether the user named the suite, with `--reproduce`, so that a patch can be verified."""
        return bool(self.suite_spec and self.suite_spec.command)

    @property
    def code(self) -> Repository:
        assert self.repository, "only a job on code asks for it"
        return self.repository

    @property
    def profiles(self) -> list[ModelProfile]:
        return [model.profile for model in self.workers]

    @property
    def lead(self) -> ModelRef:
        """The model to ask where only one is asked. Variants take the models in turn."""
        return self.assign(1, self.variant)[0]

    @property
    def writers(self) -> list[ModelRef]:
        """The workers, except any whose share is 0, which only judges and is a fallback."""
        shares = self.ratio or (1,) * len(self.workers)
        return [model for model, share in zip(self.workers, shares, strict=True) if share]

    def assign(
        self, thoughts: int, start: int = 0, mix: tuple[int, ...] | None = None
    ) -> list[ModelRef]:
        """Return the model that writes each of so many thoughts."""
        mixes = (self.ratio, mix, _DEFAULT_MIX, (1,) * len(self.workers))
        shares = next(mix for mix in mixes if mix and len(mix) == len(self.workers))
        return [self.workers[owner] for owner in apportion(shares, thoughts, start=start)]

    def judge_of(self, thought: Thought | None, sample: int = 0) -> ModelRef:
        """Return the named judge; else, where there is one, a model other than the author."""
        author = thought and thought.model
        others = [model for model in self.workers if model.name != author] or self.workers
        return self.judge or others[sample % len(others)]
