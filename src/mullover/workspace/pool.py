"""A pool of worktrees, each leased to one command at a time."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mullover.sandbox import Sandbox

_MAX_WORKTREES = 4


class WorktreePool:
    """Leases worktree numbers, last in first out, so that few worktrees are ever created."""

    def __init__(self, sandbox: Sandbox) -> None:
        # Checks that share a loopback interface would compete for its ports.
        self.size = min(os.cpu_count() or 1, _MAX_WORKTREES) if sandbox.own_loopback else 1
        self._free = list(reversed(range(self.size)))
        self._semaphore = asyncio.Semaphore(self.size)

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[int]:
        async with self._semaphore:
            number = self._free.pop()
            try:
                yield number
            finally:
                self._free.append(number)
