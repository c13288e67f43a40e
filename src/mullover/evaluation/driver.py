"""Doing the trials that are still open."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from mullover.api.host import Host
from mullover.api.options import Options
from mullover.core.errors import ProviderError, SandboxError, StoreError
from mullover.core.result import Failure
from mullover.evaluation.arms import Arm
from mullover.evaluation.budget import SharedBudget, TrialBudget
from mullover.evaluation.executor import Executor, Hand, Lost
from mullover.evaluation.outcome import TrialResult, failure_of
from mullover.evaluation.problems import Problem
from mullover.evaluation.store import Store, Trial
from mullover.runtime.runs import RunFolder
from mullover.workspace.worktree import remove

FAILURES_IN_A_ROW = 5
_HANDS = 4  # a trial that outlives so many is the likely cause of their deaths
_OUTAGES = {"provider": ProviderError, "sandbox": SandboxError}


@dataclass
class Driver:
    store: Store
    arms: Sequence[Arm]
    host: Host
    executor: Executor
    purse: SharedBudget
    env: Mapping[str, str]
    on_trial: Callable[[TrialResult], None]
    outage: ProviderError | SandboxError | None = None
    """Set once an arm does nothing but fail, as with a wrong key."""
    _failed: Counter[int] = field(default_factory=Counter)
    """By arm, the trials that have failed in a row."""
    _newly_failed: Counter[int] = field(default_factory=Counter)
    """Without those that had failed before, or a few hopeless ones would stop every sitting."""

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for trial in self.store.trials(only_open=True):
                    hand = await self.executor.hire()
                    if self.purse.refusal or self.outage:
                        self.executor.release(hand)
                        break
                    group.create_task(self._try(trial, hand))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _try(self, trial: Trial, hand: Hand) -> None:
        try:
            folder = await self._folder(trial)
        except StoreError:
            raise
        except Exception as error:  # as from a broken repository
            self.executor.release(hand)
            self._finish(trial, TrialResult(error=failure_of(error)), has_run=False)
            return
        tab = TrialBudget(self.purse, trial.id)
        outcome = await self._conduct(hand, folder, tab)
        if not tab.refused:
            self._finish(trial, outcome)

    async def _folder(self, trial: Trial) -> RunFolder:
        """The run that it has begun to pay for, or else a new one."""
        earlier = self.store.run_folder(trial.run) if trial.run else None
        if earlier and trial.paid and self.host.can_resume(earlier):
            return self.store.begin(trial, earlier.id)
        if earlier and not trial.paid:
            remove(earlier.path)
        folder = self.store.begin(trial, None)
        options = options_for(trial.problem, self.arms[trial.arm])
        await self.host.create_run(trial.problem.question, options, folder.path)
        return folder

    async def _conduct(self, hand: Hand, folder: RunFolder, tab: TrialBudget) -> TrialResult:
        for number in range(_HANDS):
            hand = await self.executor.hire() if number else hand
            try:
                return await hand(folder, self.env, tab)
            except Lost:
                continue
            finally:
                self.executor.release(hand)
        message = f"{_HANDS} workers died on this problem. Give them more memory, or fewer --jobs."
        return TrialResult(error=Failure(kind="worker", message=message))

    def _finish(self, trial: Trial, outcome: TrialResult, *, has_run: bool = True) -> None:
        self.store.finish(trial, outcome, has_run=has_run)
        self.on_trial(outcome)
        error, arm = outcome.error, trial.arm
        if not (error and error.kind in _OUTAGES):
            self._failed[arm] = self._newly_failed[arm] = 0
            return
        self._failed[arm] += 1
        self._newly_failed[arm] += trial.outcome is None
        if self._newly_failed[arm] >= FAILURES_IN_A_ROW or self._failed[arm] >= self.store.size:
            self.outage = self.outage or _OUTAGES[error.kind](error.message)


def options_for(problem: Problem, arm: Arm) -> Options:
    own = problem.model_dump(include={"repo", "check", "setup", "confirm"}, exclude_none=True)
    return cast(Options, {**arm.options, **own})
