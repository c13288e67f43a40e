"""Concurrent work that takes the same course on a replay."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from types import TracebackType
from typing import Generic, Self, TypeVar

from mullover.core.budget import Budget, Exhausted
from mullover.core.errors import ProviderError
from mullover.runtime.effect import Effect

S = TypeVar("S")
T = TypeVar("T")


@dataclass(frozen=True)
class Fork(Generic[S]):
    scope: S
    path: str
    cancellation: Effect[bool]


class Branches(Generic[S, T]):
    """Concurrent branches, iterated in the order they finish. That order is journaled.

    Leaving the block cancels those still running. When the budget or a provider fails, the
    others are delivered first, so that replies already paid for are still checked and used.
    """

    def __init__(
        self, fork: Callable[[Budget | None], Fork[S]], decision: Callable[[], Effect[str]]
    ) -> None:
        self._fork, self._decision = fork, decision
        self._pending: dict[str, tuple[asyncio.Task[T], Effect[bool]]] = {}
        self._finished: asyncio.Queue[str] = asyncio.Queue()
        self.halted: Exhausted | ProviderError | None = None
        """Why no new branch should be started. It is raised after the last one is delivered."""

    def start(
        self, work: Callable[[S], Awaitable[T]], budget: Budget | None = None
    ) -> asyncio.Task[T]:
        fork = self._fork(budget)

        async def branch() -> T:
            return await work(fork.scope)

        task = asyncio.create_task(branch())
        task.add_done_callback(lambda _: self._finished.put_nowait(fork.path))
        self._pending[fork.path] = task, fork.cancellation
        return task

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        while self._pending:
            path = await self._decision().resolve(self._next_finished)
            task, _ = self._pending[path]
            if not task.done():
                await asyncio.wait([task])
            del self._pending[path]
            try:
                return task.result()
            except (Exhausted, ProviderError) as error:
                self.halted = self.halted or error
        if self.halted:
            raise self.halted
        raise StopAsyncIteration

    async def _next_finished(self) -> str:
        while (path := await self._finished.get()) not in self._pending:
            pass  # already delivered, in the journal's order
        return path

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        tasks = [task for task, _ in self._pending.values()]
        for task in tasks:
            task.cancel()
        try:
            # Only a deliberate exit is a decision. After Ctrl-C these branches are to go on.
            for _, cancellation in self._pending.values():
                if kind is None and not cancellation.recorded:
                    cancellation.record(True)
        finally:
            await asyncio.gather(*tasks, return_exceptions=True)
