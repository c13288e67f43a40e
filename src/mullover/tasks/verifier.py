"""A task's own `check` and `is_goal` hooks, as a `Verifier`."""

from dataclasses import dataclass

from mullover.core.check import Verdict
from mullover.core.errors import ConfigError
from mullover.tasks.task import Task, overrides
from mullover.verification.verifier import Candidate


@dataclass(frozen=True)
class TaskVerifier:
    """Verifies each step. Hooks are deterministic, so a resumed run just calls them again."""

    task: Task

    @property
    def knows_goal(self) -> bool:
        """Whether it recognises a right answer, so that any other is no answer."""
        return overrides(self.task, "is_goal")

    @property
    def can_decide(self) -> bool:
        return self.knows_goal or overrides(self.task, "check")

    async def __call__(self, candidate: Candidate, /) -> Verdict | None:
        problem, path = candidate.problem, candidate.path
        score = self.task.check(problem, path) if path[-1].score is None else path[-1].score
        if score is not None and not 0 <= score <= 1:
            raise ConfigError(f"Task.check returned {score!r}. Return None, or from 0 to 1.")
        solved = score != 0 and bool(self.task.is_goal(problem, path))
        if score is None and not solved:
            return None
        progress = 1 if score is None else score
        return Verdict(verified=solved, progress=progress, reason="by the task's own check")
