"""A node's end of the cluster. It is sent a stored run, and sends it back finished.

Before each call it asks the driver, which alone keeps the overall budget.
"""

import asyncio
import itertools
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from mullover.api.host import Host
from mullover.config import configure
from mullover.core.budget import Charge, Exhausted
from mullover.core.errors import MulloverError
from mullover.evaluation import parcel
from mullover.evaluation.outcome import TrialResult, execute
from mullover.runtime.runs import RunFolder
from mullover.workspace.worktree import remove


class Reserve(NamedTuple):
    ticket: int
    bound: Charge


class Withdraw(NamedTuple):
    ticket: int
    bound: Charge


class Settle(NamedTuple):
    bound: Charge
    actual: Charge | None


class Done(NamedTuple):
    outcome: TrialResult
    packed: bytes


Message = Reserve | Withdraw | Settle | Done
Refusal = str | MulloverError | None


class Worker:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """Keys, endpoints and prices are this node's own. The driver sends none."""
        self._cleanup = AsyncExitStack()
        self._host = self._cleanup.push_async_exit(Host(configure(settings).settings))
        scratch = tempfile.TemporaryDirectory(prefix="mullover-worker-")
        self._shelf = Path(self._cleanup.enter_context(scratch))
        self._runs: dict[str, asyncio.Task[TrialResult]] = {}
        self._tickets = _Tickets()

    async def release(self) -> str:
        return version("mullover")

    async def execute(self, run: str, packed: bytes, env: dict[str, str]) -> AsyncIterator[Message]:
        folder, parent_budget = RunFolder(self._shelf / run), _RemoteBudget(self._tickets)
        parcel.unpack(packed, folder)
        task = self._runs[run] = asyncio.create_task(
            execute(self._host, folder, env, parent_budget)
        )
        task.add_done_callback(lambda _: parent_budget.outbox.put_nowait(None))
        try:
            while message := await parent_budget.outbox.get():
                yield message
            outcome = TrialResult(stop_reason="cancelled") if task.cancelled() else task.result()
            yield Done(outcome, await asyncio.to_thread(parcel.pack, folder))
        finally:
            self._runs.pop(run).cancel()
            await asyncio.wait([task])
            remove(folder.path)

    async def answer(self, ticket: int, refusal: Refusal) -> None:
        if (waiting := self._tickets.pop(ticket, None)) and not waiting.done():
            waiting.set_result(refusal)

    async def interrupt(self, run: str) -> None:
        if run in self._runs:
            self._runs[run].cancel()

    async def close(self) -> None:
        await self._cleanup.aclose()


class _Tickets(dict[int, asyncio.Future[Refusal]]):
    numbers = itertools.count()


class _RemoteBudget:
    def __init__(self, tickets: _Tickets) -> None:
        self._tickets = tickets
        self.outbox: asyncio.Queue[Message | None] = asyncio.Queue()

    async def reserve(self, bound: Charge) -> None:
        ticket = next(self._tickets.numbers)
        answer = self._tickets[ticket] = asyncio.get_running_loop().create_future()
        self.outbox.put_nowait(Reserve(ticket, bound))
        try:
            refusal = await answer
        except asyncio.CancelledError:
            self._tickets.pop(ticket, None)
            self.outbox.put_nowait(Withdraw(ticket, bound))
            raise
        if refusal:
            raise Exhausted("cancelled", refusal) if isinstance(refusal, str) else refusal

    def settle(self, bound: Charge, actual: Charge | None) -> None:
        self.outbox.put_nowait(Settle(bound, actual))
