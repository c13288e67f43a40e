"""Handing a run's events to the caller's function, which may be async."""

import asyncio
import inspect
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeGuard

from mullover.core.budget import Exhausted
from mullover.core.event import Event


def _needs_awaiting(outcome: object) -> TypeGuard[Awaitable[object]]:
    """Whether it runs only if awaited. A task or a future goes on by itself, as the caller's."""
    return inspect.isawaitable(outcome) and not asyncio.isfuture(outcome)


class EventDelivery:
    """Calls the function at once, until it returns a coroutine. From then on, events queue.

    The run does not wait for the queue, so a slow listener does not use up its time.
    """

    def __init__(self, on_event: Callable[[Event], object]) -> None:
        self._on_event = on_event
        self._queue: deque[Event | Awaitable[object]] = deque()
        self._is_async = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._worker: asyncio.Task[None] | None = None
        self._error: Exception | None = None

    def send(self, event: Event) -> None:
        """Deliver an event, from any thread. Raise the function's error, if there is a new one."""
        if self._is_async:
            self._queue.append(event)
        elif _needs_awaiting(outcome := self._on_event(event)):
            self._queue.append(outcome)
            self._is_async = True
        else:
            return
        if loop := self._loop:
            loop.call_soon_threadsafe(self._start_worker)
        self._raise_new_error()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Serve the queue during this block, and to its end after it, unless cancelled."""
        self._loop = asyncio.get_running_loop()
        try:
            yield
        except Exception as error:
            await self._flush()
            if isinstance(error, Exhausted):  # which is no failure, so it must not hide one
                self._raise_new_error()
            raise
        else:
            await self._flush()
            self._raise_new_error()
        finally:
            await self._stop()

    def _raise_new_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    def _start_worker(self) -> None:
        if self._loop and self._queue and (not self._worker or self._worker.done()):
            self._worker = self._loop.create_task(self._serve())

    async def _flush(self) -> None:
        self._start_worker()
        while self._worker and not self._worker.done():
            await asyncio.wait([self._worker])
            self._start_worker()

    async def _stop(self) -> None:
        self._loop = None
        for unsent in filter(inspect.iscoroutine, list(self._queue)):
            unsent.close()
        self._queue.clear()
        if self._worker and self._worker.cancel():
            await asyncio.wait([self._worker])

    async def _serve(self) -> None:
        while self._queue:
            await self._deliver(self._queue.popleft())

    async def _deliver(self, item: Event | Awaitable[object]) -> None:
        try:
            outcome = self._on_event(item) if isinstance(item, Event) else item
            if _needs_awaiting(outcome):
                await outcome
        except Exception as error:
            self._error = self._error or error
