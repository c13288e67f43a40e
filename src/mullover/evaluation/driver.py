"""Running an evaluation's unfinished trials, and the gradings that they need."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from mullover.api.host import Host
from mullover.api.options import Options
from mullover.core.errors import ProviderError, SandboxError, StoreError
from mullover.core.result import Failure
from mullover.evaluation.arms import Arm
from mullover.evaluation.budget import SharedBudget, TrialBudget
from mullover.evaluation.executor import Executor, TrialRunner, WorkerLost
from mullover.evaluation.grader import Grader
from mullover.evaluation.outcome import TrialResult, failure_of
from mullover.evaluation.problems import Problem
from mullover.evaluation.store import Store, Trial
from mullover.runtime.runs import RunFolder
from mullover.workspace.worktree import remove

FAILURES_IN_A_ROW = 5
_TRIES = 4  # a trial on which this many workers die is probably what kills them
_GRADER = -1  # in place of an arm's number, so that its failures are counted like an arm's
_OUTAGES = {"provider": ProviderError, "sandbox": SandboxError}


@dataclass
class Driver:
    store: Store
    arms: Sequence[Arm]
    host: Host
    executor: Executor
    shared: SharedBudget
    env: Mapping[str, str]
    on_trial: Callable[[TrialResult], None]
    grader: Grader | None = None
    outage: ProviderError | SandboxError | None = None
    """Set once an arm does nothing but fail, as with a wrong key."""
    _failed: Counter[int] = field(default_factory=Counter)
    """Consecutive failed trials, by arm."""
    _newly_failed: Counter[int] = field(default_factory=Counter)
    """The same without retried trials, or a few that always fail would stop every session."""

    async def run(self) -> None:
        try:
            if self.grader:  # these answers are paid for, so they come before new ones
                waiting = (trial for trial in self.store.trials() if trial.awaits_grader)
                async with asyncio.TaskGroup() as group:
                    for _ in range(self.grader.concurrency):
                        group.create_task(self._grade_each(waiting))
            await self._run_trials()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    @property
    def _must_stop(self) -> bool:
        return bool(self.shared.refusal or self.outage)

    async def _run_trials(self) -> None:
        async with asyncio.TaskGroup() as group:
            for trial in self.store.trials(only_unfinished=True):
                runner = await self.executor.acquire()
                if self.grader:
                    await self.grader.caught_up()
                if self._must_stop:
                    self.executor.release(runner)
                    break
                group.create_task(self._run_trial(trial, runner))

    async def _run_trial(self, trial: Trial, runner: TrialRunner) -> None:
        try:
            folder = await self._folder(trial)
        except StoreError:
            raise
        except Exception as error:  # as from a broken repository
            self.executor.release(runner)
            self._finish(trial, TrialResult(error=failure_of(error)), has_run=False)
            return
        budget = TrialBudget(self.shared, trial.id)
        outcome = await self._execute(runner, folder, budget)
        if budget.refused:
            return
        self._finish(trial, outcome)
        if self.grader and outcome.is_right(trial.problem.answers) is None:
            await self._grade(trial._replace(run=folder.id, outcome=outcome))

    async def _grade_each(self, trials: Iterator[Trial]) -> None:
        while not self._must_stop and (trial := next(trials, None)):
            await self._grade(trial)

    async def _grade(self, trial: Trial) -> None:
        if self.grader and (grade := await self.grader.grade(trial, self.shared)):
            self._watch_for_outage(_GRADER, grade.error, is_new=trial.grade is None)

    async def _folder(self, trial: Trial) -> RunFolder:
        """Return the trial's run if it has been charged and can resume, or else create one."""
        earlier = self.store.run_folder(trial.run) if trial.run else None
        if earlier and trial.paid and self.host.can_resume(earlier):
            return self.store.begin(trial, earlier.id)
        if earlier and not trial.paid:
            remove(earlier.path)
        folder = self.store.begin(trial, None)
        options = options_for(trial.problem, self.arms[trial.arm])
        await self.host.create_run(trial.problem.question, options, folder.path)
        return folder

    async def _execute(
        self, runner: TrialRunner, folder: RunFolder, budget: TrialBudget
    ) -> TrialResult:
        for number in range(_TRIES):
            runner = await self.executor.acquire() if number else runner
            try:
                return await runner(folder, self.env, budget)
            except WorkerLost:
                continue
            finally:
                self.executor.release(runner)
        message = f"{_TRIES} workers died on this problem. Give them more memory, or fewer --jobs."
        return TrialResult(error=Failure(kind="worker", message=message))

    def _finish(self, trial: Trial, outcome: TrialResult, *, has_run: bool = True) -> None:
        self.store.finish(trial, outcome, has_run=has_run)
        self.on_trial(outcome)
        self._watch_for_outage(trial.arm, outcome.error, is_new=trial.outcome is None)

    def _watch_for_outage(self, arm: int, error: Failure | None, *, is_new: bool) -> None:
        if not (error and error.kind in _OUTAGES):
            self._failed[arm] = self._newly_failed[arm] = 0
            return
        self._failed[arm] += 1
        self._newly_failed[arm] += is_new
        if self._newly_failed[arm] >= FAILURES_IN_A_ROW or self._failed[arm] >= self.store.size:
            self.outage = self.outage or _OUTAGES[error.kind](error.message)


def options_for(problem: Problem, arm: Arm) -> Options:
    own = problem.model_dump(include={"repo", "check", "setup", "confirm"}, exclude_none=True)
    return cast(Options, {**arm.options, **own})
