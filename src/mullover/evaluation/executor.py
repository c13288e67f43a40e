"""The executor, which decides where trials run."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Protocol

from mullover.api.host import Host
from mullover.evaluation.outcome import TrialResult, execute
from mullover.runtime.ledger import ParentBudget
from mullover.runtime.runs import RunFolder

TrialRunner = Callable[[RunFolder, Mapping[str, str], ParentBudget], Awaitable[TrialResult]]
"""Executes one stored run, and leaves it finished in its folder."""


class WorkerLost(Exception):
    """The worker died, and its progress on the run was lost."""


class Executor(Protocol):
    async def acquire(self) -> TrialRunner: ...

    def release(self, runner: TrialRunner) -> None: ...


class LocalExecutor:
    def __init__(self, host: Host, jobs: int) -> None:
        self._runner, self._free = partial(execute, host), asyncio.Semaphore(jobs)

    async def acquire(self) -> TrialRunner:
        await self._free.acquire()
        return self._runner

    def release(self, runner: TrialRunner) -> None:
        self._free.release()
