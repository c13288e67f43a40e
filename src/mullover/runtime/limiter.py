"""How many requests one model gets at once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class ConcurrencyLimiter:
    """Halves its width at a rate limit, and widens again with each success."""

    def __init__(self, width: int) -> None:
        self._full = width
        self._width = float(width)
        self._inside = 0
        self._shut_until = 0.0
        self._queue = asyncio.Lock()  # first come, first served; only its holder waits for room
        self._room = asyncio.Event()

    @asynccontextmanager
    async def passage(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._inside >= int(self._width) or self._shut_until > time.monotonic():
                if (wait := self._shut_until - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                else:
                    self._room.clear()
                    await self._room.wait()
            self._inside += 1
        try:
            yield
        finally:
            self._inside -= 1
            self._room.set()

    def shut(self, seconds: float) -> None:
        self._shut_until = max(self._shut_until, time.monotonic() + seconds)

    def narrow(self) -> None:
        self._width = max(1, self._width / 2)

    def widen(self) -> None:
        self._width = min(self._full, self._width + 1 / self._width)
