"""How many requests one model gets at once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class ConcurrencyLimiter:
    """A limit that halves at a rate limit, and grows again with each success."""

    def __init__(self, limit: int) -> None:
        self._max = limit
        self._limit = float(limit)
        self._in_flight = 0
        self._paused_until = 0.0
        self._queue = asyncio.Lock()  # first come, first served; only its holder waits for capacity
        self._released = asyncio.Event()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._in_flight >= int(self._limit) or self._paused_until > time.monotonic():
                if (wait := self._paused_until - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                else:
                    self._released.clear()
                    await self._released.wait()
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._released.set()

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def halve(self) -> None:
        self._limit = max(1, self._limit / 2)

    def increase(self) -> None:
        self._limit = min(self._max, self._limit + 1 / self._limit)
