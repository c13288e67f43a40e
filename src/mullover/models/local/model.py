"""The local model."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import psutil

from mullover.core.errors import PromptTooLong, ProviderError
from mullover.core.model import Abilities, Model, ModelReply, ModelRequest, Price, Reasoning
from mullover.core.threads import in_background
from mullover.models.local import weights
from mullover.models.local.chat import ChatFormat
from mullover.models.local.client import Client
from mullover.models.local.generation import Generation
from mullover.models.local.install import server_binary
from mullover.models.local.process import ServerProcess
from mullover.models.local.slots import Slots
from mullover.models.local.traits import Traits, traits_of
from mullover.models.settings import ModelSettings

_SMALL_CONTEXT, _LARGE_CONTEXT = 8192, 16_384
_MAX_SLOTS = 4
# Enough for any default model: its weights, and the attention cache for one token.
_WEIGHT_BYTES = 3e9
_TOKEN_BYTES = 200e3
_PARAMETER_BYTES = 0.6  # at four bits
_ENOUGH_FOR_A_REPLY = 1024  # tokens


class LocalModel(Model):
    request_timeout = 1800

    def __init__(self, spec: str, settings: ModelSettings) -> None:
        self._binary = server_binary()
        self._source = weights.source(spec.partition(":")[2])
        self._settings = settings
        self._cleanup = AsyncExitStack()
        self._listeners: list[Callable[[str], None]] = []
        self.name = spec
        self.price = settings.price or Price(input=0, output=0)
        self._short_of_memory = _slots_that_fit(Traits(), settings.context or _SMALL_CONTEXT) < 1
        traits = traits_of(self._source or weights.expected_default(self._short_of_memory))
        context = _SMALL_CONTEXT if traits.small else _LARGE_CONTEXT
        self.abilities = Abilities(
            context=settings.context or min(context, traits.context or context),
            json_schema=True,
            prefill=True,
            small=traits.small if settings.small is None else settings.small,
            tools=settings.tools and traits.tools,
            thinks=traits.thinks,
            reasoning=settings.reasoning,
            max_output=settings.max_output,
            streams=True,
        )
        self.concurrency = max(1, min(_slots_that_fit(traits, self.abilities.context), _MAX_SLOTS))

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
        self._client = Client(self._server.url, self._server.key, self._show_life)
        self._cleanup.push_async_callback(self._client.close)
        # The abilities may have come from a name, or from another of the default models.
        traits = await in_background(traits_of, file)
        self._chat, self._thinks = ChatFormat(self._client, traits), traits.thinks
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
            return len(await self._chat.prompt(request, thinking=bool(self._level(request))))

    async def complete(self, request: ModelRequest) -> ModelReply:
        return await self.stream(request, lambda _: None)

    async def stream(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        level = self._level(request)
        self._listeners.append(on_text)
        try:
            async with self._watching_server():
                prompt = await self._chat.prompt(request, thinking=bool(level))
                limit = self._reply_limit(request, len(prompt))
                request = request.model_copy(update={"reasoning": level, "max_tokens": limit})
                async with self._slots.lease(prompt) as slot:
                    generation = Generation(request, self._settings, self._chat, slot, on_text)
                    return await generation.reply()
        finally:
            self._listeners.remove(on_text)

    def _level(self, request: ModelRequest) -> Reasoning | None:
        """How much to think, or None for not at all."""
        level = request.reasoning or self._settings.reasoning
        return level if self._thinks and level != "off" and not request.prefill else None

    def _reply_limit(self, request: ModelRequest, prompt: int) -> int:
        wanted = min(request.max_tokens, self._settings.max_output or request.max_tokens)
        left = self.abilities.context - prompt
        if left < (least := min(wanted, _ENOUGH_FOR_A_REPLY)):
            raise PromptTooLong(
                f"A prompt of {prompt:,} tokens and a reply of {least:,} do not fit the "
                f"{self.abilities.context:,} of {self.name}. Raise its `context`."
            )
        return min(wanted, left)

    def _show_life(self) -> None:
        """Restart every request's time-out: one that waits for a busy server is not stuck."""
        for listener in self._listeners:
            listener("")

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


def _slots_that_fit(traits: Traits, context: int) -> int:
    weight_bytes = max(_WEIGHT_BYTES, traits.parameters * _PARAMETER_BYTES)
    return int((psutil.virtual_memory().available - weight_bytes) // (_TOKEN_BYTES * context))
