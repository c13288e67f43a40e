"""One model for many runs at once."""

from collections.abc import Callable
from typing import Self

from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.runtime.lazy_start import LazyStart
from mullover.runtime.limiter import ConcurrencyLimiter


class SharedModel(Model):
    """A model that starts once and has one limiter, so that a 429 pauses every run."""

    def __init__(self, model: Model, concurrency: int | None = None) -> None:
        self.inner = model
        self.name, self.abilities, self.price = model.name, model.abilities, model.price
        self.concurrency = concurrency or model.concurrency
        self.request_timeout = model.request_timeout
        self.limiter = ConcurrencyLimiter(self.concurrency)
        self._notices: list[str] = []
        self._start = LazyStart(model, lambda: model.open(self._notices.append))

    async def complete(self, request: ModelRequest) -> ModelReply:
        return await self.inner.complete(request)

    async def stream(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        return await self.inner.stream(request, on_text)

    async def count_tokens(self, request: ModelRequest) -> int:
        return await self.inner.count_tokens(request)

    async def open(self, notify: Callable[[str], None]) -> None:
        await self._start.wait()
        for notice in self._notices:
            notify(notice)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._start.close()
