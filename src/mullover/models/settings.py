"""The settings of one model in the user's configuration."""

from typing import Any

from pydantic import NonNegativeFloat, PositiveInt, SecretStr

from mullover.core.frozen import Frozen
from mullover.core.model import Price, Reasoning


class ModelSettings(Frozen):
    base_url: str | None = None
    api_key: SecretStr | None = None
    api_key_env: str | None = None
    """The environment variable that holds the key, in place of the provider's usual one."""
    context: PositiveInt | None = None
    small: bool | None = None
    tools: bool = True
    """False describes the tools in the prompt, for a server that ignores native ones."""
    price: Price | None = None
    reasoning: Reasoning | None = None
    max_output: PositiveInt | None = None
    temperature: NonNegativeFloat | None = None
    """Sent with every request, in place of any that a technique asks for."""
    extra: dict[str, Any] = {}
    """Further fields for the body of each request."""
    headers: dict[str, SecretStr] = {}
