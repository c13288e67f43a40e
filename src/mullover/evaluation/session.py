"""One session of an evaluation, which starts it or continues it."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol

from mullover.api import configuration, connecting, preparation
from mullover.api.host import Host
from mullover.config import Settings
from mullover.core.budget import Budget
from mullover.core.errors import ConfigError
from mullover.core.result import StopReason
from mullover.core.text import count
from mullover.evaluation import grading
from mullover.evaluation.arms import Arm
from mullover.evaluation.budget import SharedBudget
from mullover.evaluation.driver import Driver, options_for
from mullover.evaluation.executor import Executor, LocalExecutor
from mullover.evaluation.grader import Grader
from mullover.evaluation.outcome import TrialResult
from mullover.evaluation.problems import Problem
from mullover.evaluation.store import Store

DEFAULT_BUDGET = Budget(max_cost=10)
_MAX_REJECTED = 20  # after this many problems are rejected, the arm itself is taken to be wrong


class ProgressReporter(Protocol):
    def note(self, line: str) -> None: ...

    def begin(self, done: int, total: int) -> None: ...

    def advance(self, outcome: TrialResult) -> None: ...


@dataclass(frozen=True)
class EvaluationSession:
    arms: Sequence[Arm]
    budget: Budget
    """The limits for all trials together. The time limit is for this session alone."""
    progress: ProgressReporter
    jobs: int | None = None
    ray: str | None = None
    grader: str | None = None

    async def execute(
        self, store: Store, problems: Iterable[Problem], warn: Callable[[str], None]
    ) -> StopReason:
        settings = configuration.settings_for(self.arms[0].options)[0]
        async with AsyncExitStack() as stack:
            host = await stack.enter_async_context(Host(settings))
            grader = Grader(self.grader, host, store) if self.grader else None
            with store.transaction():  # so that a request that is refused changes nothing
                store.choose(problems, self.arms, self.grader)
                for warning in self._validate(host, store, grader):
                    warn(warning)
            store.grade()
            budget, (done, total) = self.budget.over(DEFAULT_BUDGET), store.finished_and_total()
            size = f"{count(store.size, 'problem')} in {count(len(self.arms), 'arm')}"
            self.progress.note(f"Evaluation {store.name}: {size}; up to {budget} in all")
            if done:
                self.progress.note(f"{done:,} of {total:,} trials are done. --name starts anew.")
            if done == total and not (grader and any(t.awaits_grader for t in store.trials())):
                return "finished"
            executor = (
                await self._executor(host, settings, stack)
                if done < total
                else LocalExecutor(host, 1)
            )
            shared = SharedBudget(store, budget)
            env = configuration.environment(settings.env)
            driver = Driver(
                store, self.arms, host, executor, shared, env, self.progress.advance, grader
            )
            self.progress.begin(done, total)
            try:
                async with asyncio.timeout(budget.max_time):
                    await driver.run()
            except TimeoutError:
                return "deadline"
        if driver.outage:
            raise driver.outage
        if shared.refusal:
            self.progress.note(shared.refusal)
        return "budget" if shared.refusal else "finished"

    def _validate(self, host: Host, store: Store, grader: Grader | None) -> list[str]:
        """Raise any error that every trial of an arm would have, and return common warnings."""
        if self.ray and not find_spec("ray"):
            raise ConfigError("--ray needs Ray. Install mullover with its extra `ray`.")
        prepared = [_prepare_any(host, store, arm) for arm in self.arms]
        for one in prepared:
            connecting.require_prices(one.dependencies.models, self.budget)
        warnings = [w for w in prepared[0].warnings if all(w in run.warnings for run in prepared)]
        answers = (answer for trial in store.trials() for answer in trial.problem.answers)
        if not grading.has_algebra() and any(map(grading.needs_algebra, answers)):
            warnings.append("Formulas are compared as text. Install mullover's extra `eval`.")
        return warnings + (grader.validate(self.budget) if grader else [])

    async def _executor(self, host: Host, settings: Settings, stack: AsyncExitStack) -> Executor:
        specs = {spec for arm in self.arms for spec in arm.label.models}
        jobs = self.jobs or sum(host.model(spec).concurrency for spec in specs)
        if not self.ray:
            return LocalExecutor(host, jobs)
        from mullover.evaluation.cluster import cluster

        shared = settings.model_dump(include={"concurrency", "subagents"})
        return await stack.enter_async_context(cluster(self.ray, jobs, shared, self.progress.note))


def _prepare_any(host: Host, store: Store, arm: Arm) -> preparation.PreparedRun:
    """Prepare the first problem that can be: a bad repository or check fails only its own row."""
    rejected: dict[str, ConfigError] = {}
    for trial in store.trials():
        options = options_for(trial.problem, arm)
        if repr(options) not in rejected:
            try:
                return host.prepare_run(trial.problem.question, options)
            except ConfigError as error:
                rejected[repr(options)] = error
        if len(rejected) == _MAX_REJECTED:
            break
    raise next(iter(rejected.values()))
