"""Creating a model from a spec, such as `openai:NAME` or `local`. Cheap to import."""

import os

from mullover.core.errors import ConfigError, suggest
from mullover.core.model import Model
from mullover.models.agents import AGENTS
from mullover.models.agents.agent import DEPTH
from mullover.models.remote.endpoint import PROVIDERS, locate
from mullover.models.settings import ModelSettings

__all__ = ["KEY_VARIABLES", "ModelSettings", "connect", "default_specs", "spec_from_environment"]

KEY_VARIABLES = {name: p.key_variables for name, p in PROVIDERS.items() if p.needs_key}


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
