"""This server's active runs. Each outlives the call that started it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count

from mullover.core.event import Event
from mullover.core.result import Failure, Result
from mullover.report import plain
from mullover.report.tracebacks import record_failure

Progress = Callable[[int, str], Awaitable[None]]

_INTERVAL = 1.0  # seconds between reports of progress


@dataclass
class ActiveRun:
    task: asyncio.Task[None] = field(init=False)
    id: str | None = None
    latest: str = "Starting."
    failure: Failure | None = None

    def on_event(self, event: Event) -> None:
        self.id = event.run_id
        self.latest = plain.event(event) or self.latest

    async def wait(self, seconds: float, progress: Progress) -> None:
        """Wait until the run ends or the time is up. Cancelling the wait cancels the run."""
        until = asyncio.get_running_loop().time() + seconds
        try:
            for tick in count(1):
                left = until - asyncio.get_running_loop().time()
                if self.task.done() or (self.id and left <= 0):
                    break
                await asyncio.wait([self.task], timeout=min(_INTERVAL, max(left, 0.02)))
                await progress(tick, self.latest.strip())
        except asyncio.CancelledError:
            self.task.cancel()
            raise


class Runs:
    def __init__(self) -> None:
        self._active: list[ActiveRun] = []

    def start(self, work: Callable[..., Awaitable[Result]]) -> ActiveRun:
        async def execute() -> None:
            try:
                await work(on_event=run.on_event)
            except Exception as error:
                run.failure = record_failure(error, run.id)

        run = ActiveRun()
        run.task = asyncio.create_task(execute())
        self._active = [*(other for other in self._active if not other.task.done()), run]
        return run

    def find(self, run_id: str) -> ActiveRun | None:
        return next((r for r in self._active if r.id == run_id and not r.task.done()), None)

    async def stop(self, run_id: str | None = None) -> None:
        """Cancel one run, or all of them. What they have paid for is stored."""
        tasks = [run.task for run in self._active if run_id in (None, run.id)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
