"""A model of a provider that pydantic-ai knows."""

from collections.abc import Callable

from pydantic_ai import exceptions as ai
from pydantic_ai.direct import model_request
from pydantic_ai.usage import RequestUsage

from mullover.core.errors import PromptTooLong
from mullover.core.model import Abilities, ModelReply, ModelRequest, Price
from mullover.models.remote import clients, prices
from mullover.models.remote.dialect import Dialect, Option
from mullover.models.remote.endpoint import PROVIDERS, Endpoint
from mullover.models.remote.failures import ApiFailure, Kind, message_of
from mullover.models.remote.model import RemoteModel
from mullover.models.remote.request_builder import RequestBuilder
from mullover.models.settings import ModelSettings

_KINDS: dict[type, Kind] = {
    ai.ModelQuotaExceededError: "quota",
    ai.ModelRateLimitError: "rate",
    ai.ModelAuthenticationError: "key",
    ai.ModelNotFoundError: "missing",
    ai.ModelContextWindowExceededError: "too long",
    ai.ModelRequestRejectedError: "rejected",
}
_CHARACTERS_PER_TOKEN = 4.5  # generous, so that what fits is not refused


class ProviderModel(RemoteModel):
    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        super().__init__(endpoint)
        self._connect()
        listing = prices.listing(endpoint)
        listed_price = listing and prices.highest_price(listing)
        free = Price(input=0, output=0) if endpoint.provider == "ollama" else None
        self._priced_by_list = bool(listed_price and not settings.price)
        self.price = settings.price or listed_price or free
        self.abilities = Abilities(
            context=settings.context
            or (listing and listing.context_window)
            or PROVIDERS[endpoint.provider].context,
            json_schema=self._sdk.profile.get("supports_json_schema_output", False),
            prefill=endpoint.provider == "anthropic",
            small=bool(settings.small),
        )
        optional: tuple[Option, ...] = ("json_schema", "prefill")
        self._dialect = Dialect(frozenset(o for o in optional if not getattr(self.abilities, o)))

    async def open(self, notify: Callable[[str], None]) -> None:
        if self._sdk.profile.get("deprecation"):
            notify(f"{self.name} is deprecated by its provider. Choose a newer model.")

    async def close(self) -> None:
        await self._http.aclose()

    def _connect(self) -> None:
        self._http = clients.http_client(self._endpoint.url)
        self._sdk = clients.sdk_model(self._endpoint, self._http)

    async def _send(self, request: ModelRequest, dialect: Dialect) -> ModelReply:
        self._refuse_what_would_be_cut(request)
        if self._http.is_closed:
            self._connect()
        builder = RequestBuilder(request, dialect, self._sdk)
        messages, settings = builder.messages(), builder.settings()
        parameters = builder.parameters()
        try:
            response = await model_request(
                self._sdk, messages, model_settings=settings, model_request_parameters=parameters
            )
        except Exception as error:  # A malformed reply makes an SDK raise nearly anything.
            raise self._api_failure(error) from None
        text, cut_off = builder.text(response)
        usage = response.usage
        if not usage.input_tokens:  # No prompt is empty, so the server did not say.
            return ModelReply(text=text, cut_off=cut_off)
        return ModelReply(
            text=text,
            cut_off=cut_off,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens or (None if text else 0),
            cached_tokens=usage.cache_read_tokens,
            cost_usd=self._cost(usage) if usage.output_tokens or not text else None,
        )

    def _refuse_what_would_be_cut(self, request: ModelRequest) -> None:
        context, size = self.abilities.context, sum(len(m.content) for m in request.messages)
        if PROVIDERS[self._endpoint.provider].truncates and size > context * _CHARACTERS_PER_TOKEN:
            raise PromptTooLong(
                f"{self.name} would cut this prompt to {context:,} tokens. "
                "If its server takes more, set this model's `context` in your configuration."
            )

    def _api_failure(self, error: Exception) -> ApiFailure:
        status = getattr(error, "status_code", None)
        text = getattr(error, "body", None) or getattr(error, "message", None) or repr(error)
        kind = next((kind for of, kind in _KINDS.items() if isinstance(error, of)), None)
        if isinstance(error, ai.ModelConnectionError) and not status:
            kind = "unsent" if error.phase in ("pool", "connect") else "unanswered"
        nearest = prices.nearest_name(self._endpoint) if kind == "missing" else None
        return ApiFailure(
            message_of(text), kind, status, getattr(error, "retry_after", None), nearest
        )

    def _cost(self, usage: RequestUsage) -> float | None:
        if self._endpoint.provider == "openrouter" and usage.cost is not None:
            return float(usage.cost)
        return prices.exact_cost(self._endpoint, usage) if self._priced_by_list else None
