"""Starting a model once, however many wait for it."""

import asyncio
from collections.abc import Callable, Coroutine

from mullover.core.model import Model


class LazyStart:
    def __init__(self, model: Model, start: Callable[[], Coroutine[None, None, None]]) -> None:
        self._model, self._start = model, start
        self._task: asyncio.Task[None] | None = None

    async def wait(self) -> None:
        """Wait until the model has started. Cancelling one waiter does not cancel the start."""
        self._task = self._task or asyncio.create_task(self._start())
        await asyncio.shield(self._task)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
            await self._model.close()
