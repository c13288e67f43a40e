"""A run's own time, and its deadline."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from mullover.core.budget import Exhausted


class Clock:
    """A clock that continues from where the last session stopped."""

    def __init__(self, limit: float | None, elapsed: float = 0) -> None:
        self._limit = limit
        self._zero = time.monotonic() - elapsed
        self._reserved = 0.0
        self._call_seconds = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._zero

    def reserve_time(self, seconds: float) -> None:
        self._reserved = seconds

    def note_call(self, seconds: float) -> None:
        """Update the moving average of a call's duration."""
        self._call_seconds += (seconds - self._call_seconds) / (4 if self._call_seconds else 1)

    def margin(self, calls: int) -> float:
        """Return the seconds to leave at the end, for a last check and so many calls."""
        return min(self._reserved + calls * self._call_seconds, (self._limit or 0) / 2)

    @contextmanager
    def paused(self) -> Iterator[None]:
        elapsed = self.elapsed
        try:
            yield
        finally:
            self._zero = time.monotonic() - elapsed

    @asynccontextmanager
    async def deadline(self, margin: float = 0) -> AsyncIterator[None]:
        """End the block `margin` seconds before the run's time is up."""
        left = None if self._limit is None else self._limit - margin - self.elapsed
        late = Exhausted("deadline", "The run reached --max-time.")
        if left is not None and left <= 0:
            raise late
        try:
            async with asyncio.timeout(left) as timer:
                yield
        except TimeoutError:
            if timer.expired():
                raise late from None
            raise
