"""One sitting of an evaluation: its first, or one that goes on."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol

from mullover.api import preparation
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
from mullover.evaluation.executor import Executor, ThisMachine
from mullover.evaluation.outcome import TrialResult
from mullover.evaluation.problems import Problem
from mullover.evaluation.store import Store

DEFAULT_BUDGET = Budget(max_cost=10)
_REFUSALS = 20  # after so many, the fault is taken to be the arm's


class Watcher(Protocol):
    def note(self, line: str) -> None: ...

    def begin(self, done: int, total: int) -> None: ...

    def advance(self, outcome: TrialResult) -> None: ...


@dataclass(frozen=True)
class EvaluationSession:
    arms: Sequence[Arm]
    budget: Budget
    """Over all the trials. Its time is this sitting's alone."""
    watcher: Watcher
    jobs: int | None = None
    ray: str | None = None

    async def execute(
        self, store: Store, problems: Iterable[Problem], warn: Callable[[str], None]
    ) -> StopReason:
        settings = preparation.settings_for(self.arms[0].options)[0]
        async with AsyncExitStack() as stack:
            host = await stack.enter_async_context(Host(settings))
            with store.transaction():  # so that a request that is refused changes nothing
                store.choose(problems, self.arms)
                for warning in self._vet(host, store):
                    warn(warning)
            budget, (done, total) = self.budget.over(DEFAULT_BUDGET), store.census()
            size = f"{count(store.size, 'problem')} in {count(len(self.arms), 'arm')}"
            self.watcher.note(f"Evaluation {store.name}: {size}; up to {budget} in all")
            if done:
                self.watcher.note(f"{done:,} of {total:,} trials are done. --name starts anew.")
            if done == total:
                return "finished"
            executor, purse = (
                await self._executor(host, settings, stack),
                SharedBudget(store, budget),
            )
            env = preparation.environment(settings.env)
            driver = Driver(store, self.arms, host, executor, purse, env, self.watcher.advance)
            self.watcher.begin(done, total)
            try:
                async with asyncio.timeout(budget.max_time):
                    await driver.run()
            except TimeoutError:
                return "deadline"
        if driver.outage:
            raise driver.outage
        if purse.refusal:
            self.watcher.note(purse.refusal)
        return "budget" if purse.refusal else "finished"

    def _vet(self, host: Host, store: Store) -> list[str]:
        """Raise what would be wrong with every trial of an arm. Returns what is to be warned of."""
        if self.ray and not find_spec("ray"):
            raise ConfigError("--ray needs Ray. Install mullover with its extra `ray`.")
        taken = [_any_taken_in(host, store, arm) for arm in self.arms]
        for one in taken:
            preparation.require_prices(one.dependencies.models, self.budget)
        warnings = [text for text in taken[0].warnings if all(text in t.warnings for t in taken)]
        answers = (answer for trial in store.trials() for answer in trial.problem.answers)
        if not grading.has_algebra() and any(map(grading.needs_algebra, answers)):
            warnings.append("Formulas are compared as text. Install mullover's extra `eval`.")
        return warnings

    async def _executor(self, host: Host, settings: Settings, stack: AsyncExitStack) -> Executor:
        specs = {spec for arm in self.arms for spec in arm.label.models}
        jobs = self.jobs or sum(host.model(spec).concurrency for spec in specs)
        if not self.ray:
            return ThisMachine(host, jobs)
        from mullover.evaluation.cluster import cluster

        shared = settings.model_dump(include={"concurrency", "subagents"})
        return await stack.enter_async_context(cluster(self.ray, jobs, shared, self.watcher.note))


def _any_taken_in(host: Host, store: Store, arm: Arm) -> preparation.PreparedRun:
    """A row that is refused for its own repository or check fails alone, be it the first."""
    refusals: dict[str, ConfigError] = {}
    for trial in store.trials():
        options = options_for(trial.problem, arm)
        if repr(options) not in refusals:
            try:
                return host.prepare_run(trial.problem.question, options)
            except ConfigError as error:
                refusals[repr(options)] = error
        if len(refusals) == _REFUSALS:
            break
    raise next(iter(refusals.values()))
