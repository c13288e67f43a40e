"""A shared model as one client's request sees it."""

import copy
from collections.abc import Callable

from mullover.core.model import ModelReply, ModelRequest
from mullover.models.remote.model import RemoteModel
from mullover.runtime.shared import SharedModel


class ModelView(SharedModel):
    """The same connection and limiter, with one request's temperature.

    A remote model stops sending an option that its server has rejected. With `learns_alone`, that
    holds for this view only, so that one client's bad schema cannot turn tools off for the rest.
    """

    def __init__(self, shared: SharedModel, temperature: float | None, learns_alone: bool) -> None:
        self._is_copy = learns_alone and isinstance(shared.inner, RemoteModel)
        super().__init__(copy.copy(shared.inner) if self._is_copy else shared.inner)
        self.concurrency, self.limiter = shared.concurrency, shared.limiter
        self._shared, self._temperature = shared, temperature
        self.has_refused = False

    async def open(self, notify: Callable[[str], None]) -> None:
        await self._shared.open(lambda notice: None)  # The owner saw these at the start.
        if self._is_copy:
            await self.inner.open(notify)

    async def complete(self, request: ModelRequest) -> ModelReply:
        return self._noted(await super().complete(self._with_temperature(request)))

    async def stream(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        return self._noted(await super().stream(self._with_temperature(request), on_text))

    def _noted(self, reply: ModelReply) -> ModelReply:
        self.has_refused |= bool(reply.refusal)
        return reply

    def _with_temperature(self, request: ModelRequest) -> ModelRequest:
        if self._temperature is None:
            return request
        return request.model_copy(update={"temperature": self._temperature})
