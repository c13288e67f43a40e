"""Connecting a run's models, and refusing a set that cannot be told apart or priced."""

from collections.abc import Callable, Sequence

from mullover.config import Settings
from mullover.core.budget import Budget
from mullover.core.errors import ConfigError
from mullover.core.model import Model
from mullover.models.spec import connect

Connector = Callable[[str], Model]


def connector_for(settings: Settings, subagents: bool) -> Connector:
    return lambda spec: connect(spec, settings.models.get(spec), subagents=subagents)


def connect_all(wanted: Sequence[str | Model], connector: Connector) -> list[Model]:
    """Connect each distinct spec once, so that a local model is not started twice."""
    specs = dict.fromkeys(spec for spec in wanted if not isinstance(spec, Model))
    made = {spec: connector(spec) for spec in specs}
    models = [model if isinstance(model, Model) else made[model] for model in wanted]
    if len({model.name for model in models}) < len(set(map(id, models))):
        raise ConfigError("Two models have the same name. Give each its own `name`.")
    return models


def require_prices(models: Sequence[Model], budget: Budget) -> None:
    for model in models:
        if budget.max_cost is not None and not (model.price or model.abilities.explores):
            raise ConfigError(
                f"--max-cost cannot be held, as the price of {model.name} is unknown. Use "
                "--max-tokens, or give the model a `price` in your configuration."
            )
