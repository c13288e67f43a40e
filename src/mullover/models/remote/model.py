"""A model behind an HTTP API."""

from collections.abc import Callable

from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from mullover.core.errors import PromptTooLong, ProviderError, ToolsUnsupported
from mullover.core.model import Model, ModelReply, ModelRequest, Price
from mullover.models.remote import clients, ollama, prices, reading
from mullover.models.remote.abilities import abilities_of
from mullover.models.remote.chat import ChatCodec
from mullover.models.remote.dialect import Dialect, Option, suspect
from mullover.models.remote.endpoint import PROVIDERS, Endpoint
from mullover.models.remote.failures import ApiFailure, refusal_in, shown, translate
from mullover.models.remote.request_builder import RequestBuilder
from mullover.models.remote.transport import Codec, Exchange, HttpClient
from mullover.models.settings import ModelSettings

_CHARACTERS_PER_TOKEN = 4.5  # generous, so that what fits is not refused
_THINKING_SECONDS = 600  # Some servers send nothing while the model thinks.


class RemoteModel(Model):
    """A remote model, which learns from rejected requests what its server accepts."""

    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        self.name, self._endpoint, self._settings = endpoint.spec, endpoint, settings
        is_ollama, listing = endpoint.provider == "ollama", prices.listing(endpoint)
        self._listed = listing is not None
        self._connect()
        self._served = ollama.describe(endpoint, settings.context) if is_ollama else None
        self.abilities = abilities_of(endpoint, settings, self._profile, listing, self._served)
        listed_price = listing and prices.highest_price(listing)
        self._priced_by_list = bool(listed_price and not settings.price)
        free = Price(input=0, output=0) if is_ollama else None
        self.price = settings.price or listed_price or free
        self.concurrency = PROVIDERS[endpoint.provider].concurrency
        if self.abilities.thinks:
            self.request_timeout = _THINKING_SECONDS
        self._dialect = self._known_dialect()
        self._accepted: set[Option] = set()
        self._notify: Callable[[str], None] = _ignore

    async def open(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        if self._profile.get("deprecation"):
            notify(f"{self.name} is deprecated by its provider. Choose a newer model.")

    async def close(self) -> None:
        await self._http.aclose()

    async def complete(self, request: ModelRequest) -> ModelReply:
        return await self._attempt(request, _ignore, streamed=False)

    async def stream(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        return await self._attempt(request, on_text, streamed=True)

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

    async def _attempt(
        self, request: ModelRequest, on_text: Callable[[str], None], *, streamed: bool
    ) -> ModelReply:
        self._refuse_what_would_fail(request)
        if self._http.is_closed:  # Another run has begun.
            self._connect()
        builder = RequestBuilder(
            self._with_settings(request),
            self._dialect,
            self._endpoint,
            self._sdk,
            self._profile,
            self._settings,
            streamed,
        )
        exchange = Exchange(
            self._codec(), builder.edit, lambda: on_text(""), "stream" in builder.options
        )
        try:
            async with exchange.current():
                response = await self._respond(builder, exchange, on_text)
            reply = reading.reply_of(response, builder, streamed=exchange.streamed)
        except ApiFailure as error:
            if reason := refusal_in(error, self._endpoint):
                spent = None if exchange.status == 200 else 0
                return ModelReply(text="", refusal=reason, input_tokens=spent, output_tokens=spent)
            # Not chained, since the server's own words may hold the key.
            raise self._learn(error, builder) from None
        self._accepted |= builder.options
        if self._endpoint.provider == "compat" and request.tools and reading.is_raw_call(reply):
            self._dialect = self._dialect.after(Dialect(frozenset({"tools"})))
            raise ToolsUnsupported(f"{self.name} does not parse its tool calls.", billed=True)
        cost = None if reply.output_tokens is None else self._cost(response.usage)
        return reply.model_copy(update={"cost_usd": cost})

    async def _respond(
        self, builder: RequestBuilder, exchange: Exchange, on_text: Callable[[str], None]
    ) -> ModelResponse:
        messages, settings, shape = builder.messages(), builder.settings(), builder.parameters()
        streamed, begun = exchange.streamed, False
        try:
            if not streamed:
                return await model_request(
                    self._sdk, messages, model_settings=settings, model_request_parameters=shape
                )
            async with model_request_stream(
                self._sdk, messages, model_settings=settings, model_request_parameters=shape
            ) as events:
                begun = True  # The SDK has read a first event.
                async for event in events:
                    if text := reading.progress_in(event):
                        on_text(text)
                return events.get()
        except Exception as error:  # A malformed reply makes an SDK raise nearly anything.
            if exchange.streamed == streamed:
                raise reading.failure_of(error, exchange, self._endpoint, begun=begun) from None
        return await self._respond(builder, exchange, on_text)  # to read the reply's other form

    def _codec(self) -> Codec:
        if self._served:
            return ollama.OllamaCodec(self._served.context)
        return ChatCodec() if self._endpoint.api == "chat" else Codec()

    def _with_settings(self, request: ModelRequest) -> ModelRequest:
        by_chat = self._endpoint.provider == "ollama" and not self._served
        fallback = ollama.TEMPERATURE if by_chat else None
        temperatures = (self._settings.temperature, request.temperature, fallback)
        return request.model_copy(
            update={
                "temperature": next((t for t in temperatures if t is not None), None),
                "reasoning": request.reasoning or self._settings.reasoning,
            }
        )

    def _refuse_what_would_fail(self, request: ModelRequest) -> None:
        if request.tools and "tools" in self._dialect.refused:
            raise ToolsUnsupported(f"{self.name} does not take tools.")
        context, size = self.abilities.context, sum(len(m.content) for m in request.messages)
        if PROVIDERS[self._endpoint.provider].truncates and size > context * _CHARACTERS_PER_TOKEN:
            raise PromptTooLong(
                f"{self.name} would cut this prompt to {context:,} tokens. "
                "If its server takes more, set this model's `context` in your configuration."
            )

    def _learn(self, error: ApiFailure, sent: RequestBuilder) -> ProviderError:
        """Return the error to raise. It is retryable at once if the next request will differ."""
        failure = translate(error, self._endpoint)
        if not (learnt := self._restrictions(error, failure, sent)):
            return failure
        cause, known = shown(error.text, self._endpoint), self._dialect.refused
        self._dialect = self._dialect.after(learnt)
        if "tools" in learnt.refused:
            return ToolsUnsupported(f"{self.name} does not take tools ({cause}).")
        chosen = f"reasoning {sent.request.reasoning!r}"
        settings: dict[Option, str] = {"reasoning": chosen, "reasoning_off": chosen}
        if self._settings.temperature is not None:
            settings["temperature"] = f"temperature {self._settings.temperature:g}"
        for option in settings.keys() & (learnt.refused - known):
            self._notify(
                f"{self.name} does not take {settings[option]} ({cause}), "
                "so that is left to the model."
            )
        return ProviderError(str(failure), retryable=True, retry_after=0)

    def _restrictions(
        self, error: ApiFailure, failure: ProviderError, sent: RequestBuilder
    ) -> Dialect | None:
        # Judged by what this request sent, since others in flight may have taught us the same.
        dialect, request, options = sent.dialect, sent.request, sent.options
        if error.status in (404, 500, 501):
            return dialect.missing_feature(request, options, error.text)
        if error.status not in (400, 422) or failure.retryable:
            return None
        if (lower := dialect.overflow(request, error.text)) or type(failure) is PromptTooLong:
            return lower
        untried = options - self._accepted if self._endpoint.provider == "compat" else set()
        return dialect.restrictions(request, options, error.text) or suspect(untried, error.text)

    def _cost(self, usage: RequestUsage) -> float | None:
        if self._endpoint.provider == "openrouter" and usage.cost is not None:
            return float(usage.cost)
        return prices.exact_cost(self._endpoint, usage) if self._priced_by_list else None


def _ignore(text: str) -> None:
    pass
