"""A pydantic-ai model that the caller made. Its client and its settings stay the caller's."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from typing import Any, cast

from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model as SdkModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings as SdkSettings

from mullover.core.errors import MulloverError, ProviderError
from mullover.core.model import ModelReply, Price, Reasoning
from mullover.models.remote import inspection, prices, reading
from mullover.models.remote.abilities import abilities_of
from mullover.models.remote.adapter import THINKING_SECONDS, Adapter
from mullover.models.remote.dialect import Dialect, Option
from mullover.models.remote.failures import ApiFailure, redacted, translate
from mullover.models.remote.request_builder import RequestBuilder
from mullover.models.settings import ModelSettings

_LEVELS: dict[object, Reasoning] = {
    False: "off",
    "none": "off",
    "minimal": "low",
    "low": "low",
    "high": "high",
    "xhigh": "high",
    "max": "high",
}
_THINKING = re.compile(r"(^|_)(thinking(_config)?|reasoning|effort)$")
_ONE_LOOP = (
    " Its client belongs to an earlier event loop, and each `solve_sync` has its own."
    " Await `solve` in one loop, or make a new client."
)
_CACHING = re.compile(r"(^|_)cache")
_BY_EDITING: set[Option] = {"cap_name", "encrypted_thinking"}
"""Options that are changed in a request's body, which only our own client lets us see."""


class WrappedModel(Adapter):
    """A model that never streams, like `Agent.run`: a wrapper may guard only `request`."""

    def __init__(
        self, model: SdkModel, configured: Mapping[str, ModelSettings], taken: Collection[str]
    ) -> None:
        """Wrap it under a name that is not `taken`. `configured` is the user's settings by name."""
        self._model, self._members = model, list(_members(model))
        self._sdk, self._profile = self._members[0], inspection.profile_of(self._members)
        self._sdk_settings: dict[str, Any] = {}
        for member in (*reversed(self._members), model):
            self._sdk_settings |= member.settings or {}
        endpoint = inspection.endpoint_of(self._members)
        settings = self._merged(configured.get(endpoint.spec, ModelSettings()))
        names = chain([endpoint.spec], (f"{endpoint.spec}#{number}" for number in count(2)))
        super().__init__(replace(endpoint, spec=next(n for n in names if n not in taken)), settings)

        refused = set(_BY_EDITING)
        # OpenAI's marks are written into the body. The caller's own caching is left as it is.
        if endpoint.provider == "openai" or any(map(_CACHING.search, self._sdk_settings)):
            refused.add("cache_marks")
        self._dialect = Dialect(frozenset(refused), settings.max_output)
        abilities = abilities_of(endpoint, settings, self._profile, None, None)
        self.abilities = abilities.model_copy(update={"streams": False, "caches": False})
        self.price = settings.price or _highest_price(self._members)
        if self.abilities.thinks:
            self.request_timeout = THINKING_SECONDS

    async def open(self, notify: Callable[[str], None]) -> None:
        await super().open(notify)
        # As `Agent.run` does, for a client that pydantic-ai made on an earlier event loop.
        # The public way is to enter the model, but leaving it would close that client.
        self._model._refresh_http_client()

    def _merged(self, configured: ModelSettings) -> ModelSettings:
        """Return the user's settings, under those of the model itself."""
        caps = [(m.settings or {}).get("max_tokens") for m in (self._model, *self._members)]
        own = {
            "context": configured.context or self._model.context_window,
            "max_output": min(filter(None, caps), default=configured.max_output),
            "reasoning": _level(self._sdk_settings) or configured.reasoning,
        }
        return configured.model_copy(update=own)

    async def _send(self, builder: RequestBuilder, on_text: Callable[[str], None]) -> ModelReply:
        try:
            response = await model_request(
                self._model,
                builder.messages(),
                model_settings=self._settings_for(builder),
                model_request_parameters=builder.parameters(),
                instrument=False,
            )
        except errors.ContentFilterError as error:
            return ModelReply(text="", refusal=redacted(error.message, self._endpoint))
        except MulloverError:
            raise
        except Exception as error:
            raise self._failure(error) from None  # Its words may hold the key.
        reply = reading.reply_of(response, builder, streamed=False)
        cost = None if reply.output_tokens is None else self._cost(response)
        return reply.model_copy(update={"cost_usd": cost})

    def _settings_for(self, builder: RequestBuilder) -> SdkSettings:
        """Return what to add to the model's settings. A lower cap or `--reasoning` beats them."""
        # The runtime tries again, and counts each attempt against the budget.
        ours: dict[str, Any] = {**builder.settings(), "max_retries": 0}
        left_alone = self._sdk_settings.keys() - {"max_tokens", "thinking"}
        if builder.request.reasoning == _level(self._sdk_settings):
            left_alone.add("thinking")
        left_alone.update(*(member.unsupported_settings for member in self._members))
        return cast(SdkSettings, {k: v for k, v in ours.items() if k not in left_alone})

    def _failure(self, error: Exception) -> ApiFailure | ProviderError:
        if isinstance(error, ExceptionGroup):  # Each model of a fallback failed.
            failures = [self._failure(inner) for inner in error.exceptions]
            return next(filter(self._is_retryable, failures), failures[0])
        if isinstance(error, errors.ModelAPIError | errors.UnexpectedModelBehavior):
            return reading.failure_of(error, self._endpoint)
        cause = redacted(repr(error), self._endpoint)
        cure = _ONE_LOOP if "Event loop is closed" in cause else ""
        return ProviderError(
            f"{self.name} raised {cause}.{cure}", billed=not isinstance(error, errors.UserError)
        )

    def _is_retryable(self, failure: ApiFailure | ProviderError) -> bool:
        return isinstance(failure, ApiFailure) and translate(failure, self._endpoint).retryable

    def _cost(self, response: ModelResponse) -> float | None:
        if self._settings.price:
            return None
        if response.usage.cost is not None:
            return float(response.usage.cost)
        if self.price:
            with suppress(LookupError, ValueError):  # It is then charged at `price`.
                return float(response.cost().total_price)
        return None


def _members(model: SdkModel) -> Iterator[SdkModel]:
    """Yield the models that may answer, from beneath any wrappers and fallbacks."""
    if isinstance(model, WrapperModel):
        yield from _members(model.wrapped)
    elif isinstance(model, FallbackModel):
        for candidate in model.models:
            yield from _members(candidate)
    else:
        yield model


def _level(settings: dict[str, Any]) -> Reasoning | None:
    """Return the nearest level to what the caller set, under any provider's name for it."""
    for value in (value for key, value in settings.items() if _THINKING.search(key)):
        if isinstance(value, dict):
            is_off = value.get("type") == "disabled" or value.get("thinking_budget") == 0
            return "off" if is_off else "medium"
        if value is not None:
            return _LEVELS.get(value, "medium")
    return None


def _highest_price(members: list[SdkModel]) -> Price | None:
    listed = [prices.price_of(m.model_name, m.system, m.base_url) for m in members]
    if len(known := list(filter(None, listed))) < len(listed):
        return None
    return Price(input=max(p.input for p in known), output=max(p.output for p in known))
