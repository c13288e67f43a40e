"""A few copies, leased to one command at a time."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mullover.sandbox import Sandbox

_MAX_SLOTS = 4


class Pool:
    """Hands out slot numbers, the last one returned first, so that few copies are ever made."""

    def __init__(self, sandbox: Sandbox) -> None:
        # Checks that share a loopback would fight over its ports.
        self.size = min(os.cpu_count() or 1, _MAX_SLOTS) if sandbox.own_loopback else 1
        self._free = list(reversed(range(self.size)))
        self._turns = asyncio.Semaphore(self.size)

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[int]:
        async with self._turns:
            number = self._free.pop()
            try:
                yield number
            finally:
                self._free.append(number)
