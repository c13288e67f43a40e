"""What a model costs, from the list that comes with genai-prices."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches

from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices
from pydantic_ai.usage import RequestUsage

from mullover.core.model import Price
from mullover.models.remote.endpoint import Endpoint


def listing(endpoint: Endpoint) -> ModelInfo | None:
    if endpoint.provider in ("ollama", "compat"):
        return None  # A familiar name on somebody's server says nothing of its price.
    try:
        return calc_price(Usage(), endpoint.model, provider_id=endpoint.provider).model
    except LookupError:
        return None


def price_of(model: str, provider: str, url: str | None) -> Price | None:
    """The highest price of a pydantic-ai model. Its URL says more than its provider's name."""
    if provider == "ollama":
        return Price(input=0, output=0)
    with suppress(LookupError):
        if url:
            return highest_price(calc_price(Usage(), model, provider_api_url=url).model)
    with suppress(LookupError):
        return highest_price(calc_price(Usage(), model, provider_id=provider).model)
    return None


def makers_context(endpoint: Endpoint) -> int | None:
    """The context of an OpenRouter model that is listed only under its maker."""
    maker, _, name = endpoint.model.partition("/")
    if endpoint.provider != "openrouter":
        return None
    model = listing(replace(endpoint, provider=maker, model=name))
    return model.context_window if model else None


def nearest_name(endpoint: Endpoint) -> str | None:
    """The listed model name that is closest to a misspelt one."""
    providers = (p for p in get_snapshot().providers if p.id == endpoint.provider)
    names = [model.id for provider in providers for model in provider.models]
    nearest = get_close_matches(endpoint.model.lower(), names, n=1, cutoff=0.8)
    return nearest[0] if nearest and nearest[0] != endpoint.model else None


def highest_price(model: ModelInfo) -> Price | None:
    """The most that a token can cost within a day: rates go by length, cache, date and hour."""
    now = datetime.now(UTC)
    rates = [model.get_prices(now + timedelta(hours=hours)) for hours in range(25)]
    read = _highest(rates, "input_mtok", "cache_write_mtok")
    written = _highest(rates, "output_mtok", "output_reasoning_mtok")
    if read is None or written is None:
        # A free model is listed with no rates at all.
        return None if any(map(vars, rates)) else Price(input=0, output=0)
    return Price(input=read, output=written)


def exact_cost(endpoint: Endpoint, usage: RequestUsage) -> float | None:
    try:
        return float(calc_price(usage, endpoint.model, provider_id=endpoint.provider).total_price)
    except ValueError:  # The counts contradict each other.
        return None


def _highest(prices: Iterable[ModelPrice], *names: str) -> float | None:
    rates = []
    for rate in (getattr(price, name, None) for price in prices for name in names):
        if isinstance(rate, TieredPrices):
            rates += [rate.base, *(tier.price for tier in rate.tiers)]
        elif rate is not None:
            rates.append(rate)
    return float(max(rates)) if rates else None
