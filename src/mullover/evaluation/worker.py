"""The worker on a cluster node. It receives a stored run, and sends it back finished.

Before each model call it asks the driver, which alone tracks the shared budget.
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
from mullover.evaluation import transfer
from mullover.evaluation.outcome import TrialResult, execute
from mullover.runtime.quote import Quote
from mullover.runtime.runs import RunFolder
from mullover.workspace.worktree import remove


class Reserve(NamedTuple):
    request_id: int
    quote: Quote


class Withdraw(NamedTuple):
    request_id: int


class Settle(NamedTuple):
    bound: Charge
    actual: Charge | None


class Done(NamedTuple):
    outcome: TrialResult
    packed: bytes


Update = Reserve | Withdraw | Settle | Done
Grant = int | str | MulloverError
"""The reply limit that was reserved for, or why none was."""
_REQUEST_IDS = itertools.count()


class Worker:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """Use this node's own keys, endpoints and prices. The driver sends none."""
        self._cleanup = AsyncExitStack()
        self._host = self._cleanup.push_async_exit(Host(configure(settings).settings))
        scratch = tempfile.TemporaryDirectory(prefix="mullover-worker-")
        self._runs_folder = Path(self._cleanup.enter_context(scratch))
        self._runs: dict[str, asyncio.Task[TrialResult]] = {}
        self._pending: dict[int, asyncio.Future[Grant]] = {}

    async def installed_version(self) -> str:
        return version("mullover")

    async def execute(self, run: str, packed: bytes, env: dict[str, str]) -> AsyncIterator[Update]:
        folder, parent_budget = RunFolder(self._runs_folder / run), _RemoteBudget(self._pending)
        transfer.unpack(packed, folder)
        task = self._runs[run] = asyncio.create_task(
            execute(self._host, folder, env, parent_budget)
        )
        task.add_done_callback(lambda _: parent_budget.outbox.put_nowait(None))
        try:
            while message := await parent_budget.outbox.get():
                yield message
            outcome = TrialResult(stop_reason="cancelled") if task.cancelled() else task.result()
            yield Done(outcome, await asyncio.to_thread(transfer.pack, folder))
        finally:
            self._runs.pop(run).cancel()
            await asyncio.wait([task])
            remove(folder.path)

    async def answer(self, request_id: int, grant: Grant) -> None:
        if (waiting := self._pending.pop(request_id, None)) and not waiting.done():
            waiting.set_result(grant)

    async def interrupt(self, run: str) -> None:
        if run in self._runs:
            self._runs[run].cancel()

    async def close(self) -> None:
        await self._cleanup.aclose()


class _RemoteBudget:
    def __init__(self, pending: dict[int, asyncio.Future[Grant]]) -> None:
        self._pending = pending
        self.outbox: asyncio.Queue[Update | None] = asyncio.Queue()

    async def reserve(self, quote: Quote) -> int:
        request_id = next(_REQUEST_IDS)
        answer = self._pending[request_id] = asyncio.get_running_loop().create_future()
        self.outbox.put_nowait(Reserve(request_id, quote))
        try:
            grant = await answer
        except asyncio.CancelledError:
            self._pending.pop(request_id, None)
            self.outbox.put_nowait(Withdraw(request_id))
            raise
        if isinstance(grant, int):
            return grant
        raise Exhausted("cancelled", grant) if isinstance(grant, str) else grant

    def settle(self, bound: Charge, actual: Charge | None) -> None:
        self.outbox.put_nowait(Settle(bound, actual))
