"""A model behind an HTTP API, which a spec names."""

from collections.abc import Callable
from typing import Any

from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from mullover.core.model import ModelReply, ModelRequest, Price
from mullover.models.remote import clients, ollama, prices, reading
from mullover.models.remote.abilities import abilities_of
from mullover.models.remote.adapter import THINKING_SECONDS, Adapter
from mullover.models.remote.chat import ChatCodec
from mullover.models.remote.dialect import Dialect
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.failures import ApiFailure
from mullover.models.remote.request_builder import RequestBuilder
from mullover.models.remote.transport import Codec, Exchange, HttpClient
from mullover.models.settings import ModelSettings


class RemoteModel(Adapter):
    """A remote model, reached through an HTTP client of our own."""

    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        super().__init__(endpoint, settings)
        is_ollama, listing = endpoint.provider == "ollama", prices.listing(endpoint)
        self._listed = listing is not None
        self._connect()
        self._served = ollama.describe(endpoint, settings.context) if is_ollama else None
        self.abilities = abilities_of(endpoint, settings, self._profile, listing, self._served)
        listed_price = listing and prices.highest_price(listing)
        self._priced_by_list = bool(listed_price and not settings.price)
        free = Price(input=0, output=0) if is_ollama else None
        self.price = settings.price or listed_price or free
        if self.abilities.thinks:
            self.request_timeout = THINKING_SECONDS
        self._dialect = self._known_dialect()

    async def close(self) -> None:
        await self._http.aclose()

    def _connect(self) -> None:
        self._http = HttpClient(self._endpoint)
        self._sdk, self._profile = clients.sdk_model(
            self._endpoint, self._http, listed=self._listed
        )

    def _known_dialect(self) -> Dialect:
        """Return what need not be learnt from a rejection."""
        never_thinks = (self._listed or self._served) and not self.abilities.thinks
        caps = (self._settings.max_output, self._profile.get("anthropic_max_output_tokens"))
        return Dialect(
            frozenset({"reasoning_off"} if never_thinks else ()),
            min(filter(None, caps), default=None),
        )

    def _builder(self, request: ModelRequest, *, streamed: bool) -> RequestBuilder:
        by_chat = self._endpoint.provider == "ollama" and not self._served
        if by_chat and request.temperature is None:
            request = request.model_copy(update={"temperature": ollama.TEMPERATURE})
        return super()._builder(request, streamed=streamed)

    async def _send(self, builder: RequestBuilder, on_text: Callable[[str], None]) -> ModelReply:
        if self._http.is_closed:  # Another run has begun.
            self._connect()
        exchange = Exchange(
            self._codec(), builder.edit, lambda: on_text(""), "stream" in builder.options
        )
        try:
            async with exchange.current():
                response = await self._respond(builder, exchange, on_text)
            reply = reading.reply_of(response, builder, streamed=exchange.streamed)
        except ApiFailure as error:
            error.accepted = exchange.status == 200
            raise
        cost = None if reply.output_tokens is None else self._cost(response.usage)
        return reply.model_copy(update={"cost_usd": cost})

    async def _respond(
        self, builder: RequestBuilder, exchange: Exchange, on_text: Callable[[str], None]
    ) -> ModelResponse:
        messages, streamed, begun = builder.messages(), exchange.streamed, False
        options: dict[str, Any] = {
            "model_settings": builder.settings(),
            "model_request_parameters": builder.parameters(),
            "instrument": False,  # The runtime traces the call, and without its text.
        }
        try:
            if not streamed:
                return await model_request(self._sdk, messages, **options)
            async with model_request_stream(self._sdk, messages, **options) as events:
                begun = True  # The SDK has read a first event.
                async for event in events:
                    if text := reading.progress_in(event):
                        on_text(text)
                return events.get()
        except Exception as error:  # A malformed reply makes an SDK raise nearly anything.
            if exchange.streamed == streamed:
                failure = reading.failure_of(error, self._endpoint, exchange.status, begun=begun)
                raise exchange.failure or failure from None
        return await self._respond(builder, exchange, on_text)  # to read the reply's other form

    def _codec(self) -> Codec:
        if self._served:
            return ollama.OllamaCodec(self._served.context)
        return ChatCodec() if self._endpoint.api == "chat" else Codec()

    def _cost(self, usage: RequestUsage) -> float | None:
        if self._endpoint.provider == "openrouter" and usage.cost is not None:
            return float(usage.cost)
        return prices.exact_cost(self._endpoint, usage) if self._priced_by_list else None
