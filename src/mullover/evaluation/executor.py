"""Who conducts the runs."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Protocol

from mullover.api.host import Host
from mullover.evaluation.outcome import TrialResult, execute
from mullover.runtime.ledger import ParentBudget
from mullover.runtime.runs import RunFolder

Hand = Callable[[RunFolder, Mapping[str, str], ParentBudget], Awaitable[TrialResult]]
"""It takes one run at a time, and leaves it finished in its folder."""


class Lost(Exception):
    """The hand is gone, and what it had done of the run with it."""


class Executor(Protocol):
    async def hire(self) -> Hand: ...

    def release(self, hand: Hand) -> None: ...


class ThisMachine:
    def __init__(self, host: Host, jobs: int) -> None:
        self._hand, self._free = partial(execute, host), asyncio.Semaphore(jobs)

    async def hire(self) -> Hand:
        await self._free.acquire()
        return self._hand

    def release(self, hand: Hand) -> None:
        self._free.release()
