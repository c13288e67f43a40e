"""The settings of one model in the user's configuration."""

from pydantic import PositiveInt, SecretStr

from mullover.core.frozen import Frozen
from mullover.core.model import Price


class ModelSettings(Frozen):
    base_url: str | None = None
    api_key: SecretStr | None = None
    api_key_env: str | None = None
    """The environment variable that holds the key, in place of the provider's usual one."""
    context: PositiveInt | None = None
    small: bool | None = None
    price: Price | None = None
