"""The runs that this server has going. Each outlives the call that started it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count

from mullover.api.options import OnEvent
from mullover.core.errors import MulloverError
from mullover.core.event import Event
from mullover.core.result import Result
from mullover.report import plain

Progress = Callable[[int, str], Awaitable[None]]

_BEAT = 1.0  # seconds between reports of progress


@dataclass
class ActiveRun:
    task: asyncio.Task[Result] = field(init=False)
    id: str | None = None
    latest: str = "Starting."

    def note(self, event: Event) -> None:
        self.id = event.run_id
        self.latest = plain.event(event) or self.latest

    async def wait(self, seconds: float, progress: Progress) -> None:
        """For its end, or else for so long. If the caller gives up, the spending stops too."""
        until = asyncio.get_running_loop().time() + seconds
        try:
            for beat in count(1):
                left = until - asyncio.get_running_loop().time()
                if self.task.done() or (self.id and left <= 0):
                    break
                await asyncio.wait([self.task], timeout=min(_BEAT, max(left, 0.02)))
                await progress(beat, self.latest.strip())
        except asyncio.CancelledError:
            self.task.cancel()
            raise
        # An error that ended a stored run is told as a part of its result.
        error = self.task.exception() if self.task.done() and not self.task.cancelled() else None
        if error and not (isinstance(error, MulloverError) and error.run_id):
            raise error


class Runs:
    def __init__(self) -> None:
        self._going: list[ActiveRun] = []

    def start(self, work: Callable[[OnEvent], Awaitable[Result]]) -> ActiveRun:
        async def run() -> Result:
            return await work(going.note)

        going = ActiveRun()
        going.task = asyncio.create_task(run())
        self._going = [*(other for other in self._going if not other.task.done()), going]
        return going

    def find(self, run_id: str) -> ActiveRun | None:
        return next((g for g in self._going if g.id == run_id and not g.task.done()), None)

    async def stop(self, run_id: str | None = None) -> None:
        """That run, or all of them. What they have paid for is stored."""
        tasks = [going.task for going in self._going if run_id in (None, going.id)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
