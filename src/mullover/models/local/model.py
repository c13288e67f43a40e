"""The local model."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import psutil

from mullover.core.errors import PromptTooLong, ProviderError
from mullover.core.model import Abilities, Model, ModelReply, ModelRequest, Price
from mullover.core.threads import in_background
from mullover.models.local import weights
from mullover.models.local.client import Client, Tokens
from mullover.models.local.install import server_binary
from mullover.models.local.process import ServerProcess
from mullover.models.local.sampling import Sampling, split_prefill
from mullover.models.local.slots import Slots
from mullover.models.settings import ModelSettings

_CONTEXT = 8192
_MAX_SLOTS = 4
# Enough for either default model: its weights, and the attention cache for one token.
_WEIGHT_BYTES = 3e9
_TOKEN_BYTES = 200e3


class LocalModel(Model):
    request_timeout = 1800

    def __init__(self, spec: str, settings: ModelSettings) -> None:
        self._binary = server_binary()
        self._source = weights.source(spec.partition(":")[2])
        self._cleanup = AsyncExitStack()
        self.name = spec
        self.price = settings.price or Price(input=0, output=0)
        self.abilities = Abilities(
            context=settings.context or _CONTEXT,
            json_schema=True,
            prefill=True,
            small=settings.small is not False,
        )
        spare = psutil.virtual_memory().available - _WEIGHT_BYTES
        fitting = int(spare // (_TOKEN_BYTES * self.abilities.context))
        self._short_of_memory = fitting < 1
        self.concurrency = max(1, min(fitting, _MAX_SLOTS))

    async def open(self, notify: Callable[[str], None]) -> None:
        if self._source:
            file = await in_background(weights.fetch, self._source)
        else:
            file, notice = await in_background(weights.fetch_default, self._short_of_memory)
            if notice:
                notify(notice)
        context = self.abilities.context
        self._server = ServerProcess(self._binary, file, slots=self.concurrency, context=context)
        self._cleanup.push_async_callback(self._server.stop)
        self._client = Client(self._server.url, self._server.key)
        self._cleanup.push_async_callback(self._client.close)
        self._slots = Slots(
            self._client, self.concurrency, self._server.folder, saved_tokens=context
        )
        while not await self._client.ready():
            self._require_server()
            await asyncio.sleep(0.1)

    async def close(self) -> None:
        await self._cleanup.aclose()

    async def count_tokens(self, request: ModelRequest) -> int:
        async with self._watching_server():
            return len(await self._prompt(request))

    async def complete(self, request: ModelRequest) -> ModelReply:
        async with self._watching_server():
            prompt = await self._prompt(request)
            if len(prompt) + request.max_tokens > self.abilities.context:
                raise PromptTooLong(
                    f"A prompt of {len(prompt):,} tokens and a reply of {request.max_tokens:,} do "
                    f"not fit the {self.abilities.context:,} of {self.name}. Raise its `context`."
                )
            reply = await self._slots.complete(prompt, Sampling.of(request))
        return ModelReply(
            text=reply.text,
            cut_off=reply.cut_off,
            input_tokens=len(prompt),
            output_tokens=reply.generated,
            cached_tokens=max(len(prompt) - reply.computed, 0),
        )

    async def _prompt(self, request: ModelRequest) -> Tokens:
        return await self._client.prompt(request.messages, split_prefill(request.prefill)[0])

    @asynccontextmanager
    async def _watching_server(self) -> AsyncIterator[None]:
        """Turn a provider error into one that is not retried, if the server has died."""
        try:
            yield
        except ProviderError:
            self._require_server()
            raise

    def _require_server(self) -> None:
        if not self._server.running:
            raise ProviderError(
                f"The server for {self.name} stopped ({self._server.last_error()}). Check that the "
                "model is one that llama.cpp can load, and free memory or lower its `context`."
            )
