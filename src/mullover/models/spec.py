"""Creating a model from a spec, such as `openai:NAME` or `local`. Cheap to import."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence

from mullover.core.errors import ConfigError, suggest
from mullover.core.model import Model
from mullover.models.agents import AGENTS
from mullover.models.agents.agent import DEPTH
from mullover.models.remote.endpoint import PROVIDERS, locate
from mullover.models.settings import ModelSettings

__all__ = [
    "KEY_VARIABLES",
    "ModelSettings",
    "as_model",
    "as_models",
    "connect",
    "default_specs",
    "spec_from_environment",
]

KEY_VARIABLES = {name: p.key_variables for name, p in PROVIDERS.items() if p.needs_key}


def as_models(
    values: Sequence[object], configured: Mapping[str, ModelSettings]
) -> list[str | Model]:
    """Like `as_model`, for all of a run's. One object is one model, and two get two names."""
    taken = {v if isinstance(v, str) else v.name for v in values if isinstance(v, str | Model)}
    made: dict[int, str | Model] = {}
    for value in values:
        if id(value) not in made:
            model = made[id(value)] = as_model(value, configured, taken)
            taken.add(model if isinstance(model, str) else model.name)
    return [made[id(value)] for value in values]


def as_model(
    value: object,
    configured: Mapping[str, ModelSettings] | None = None,
    taken: Collection[str] = (),
) -> str | Model:
    """Accept what a caller gives as a model: a spec, a `Model`, or one of pydantic-ai's."""
    if isinstance(value, str | Model):
        return value
    if "pydantic_ai" in sys.modules:  # Else the caller has none of its objects.
        from pydantic_ai.agent import AbstractAgent
        from pydantic_ai.models import Model as SdkModel

        from mullover.models.remote.wrapped import WrappedModel

        if isinstance(value, SdkModel):
            return WrappedModel(value, configured or {}, taken)
        if isinstance(value, AbstractAgent):
            raise ConfigError("A pydantic-ai Agent is not a model, so pass agent.model.")
    # Never its repr, which may hold a key.
    given = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
    raise ConfigError(
        "A model is a spec such as 'openai:NAME', or an instance of mullover.Model or of a "
        f"pydantic-ai Model, not {given}."
    )


def connect(spec: str, settings: ModelSettings | None = None, *, subagents: bool = False) -> Model:
    """Create the model, with its name, abilities and price. Nothing is spent or started yet."""
    settings = settings or ModelSettings()
    provider = spec.partition(":")[0]
    if provider == "local":
        from mullover.models.local.model import LocalModel

        return LocalModel(spec, settings)
    if provider in AGENTS:
        return AGENTS[provider](spec, settings, subagents=subagents)
    if provider not in PROVIDERS:
        cure = suggest(provider, [*PROVIDERS, *AGENTS, "local"])
        raise ConfigError(f"Unknown model provider {provider!r}. {cure} Write it PROVIDER:NAME.")
    endpoint = locate(spec, settings)
    from mullover.models.remote.model import RemoteModel

    return RemoteModel(endpoint, settings)


def default_specs() -> list[str]:
    """The agents that are logged in; else a provider whose key is set; else the local model."""
    agents = [] if os.environ.get(DEPTH) else [n for n, a in AGENTS.items() if not a.obstacle()]
    return agents or [spec_from_environment() or "local"]


def spec_from_environment() -> str | None:
    """The default model of the first provider whose key is set."""
    for name, variables in KEY_VARIABLES.items():
        if any(os.environ.get(variable, "").strip() for variable in variables):
            return f"{name}:{PROVIDERS[name].default_model}"
    return None
