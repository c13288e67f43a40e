"""From a spec, such as `openai:gpt-5` or `local`, to a model."""

from mullover.core.errors import ConfigError
from mullover.core.model import Model
from mullover.models.settings import ModelSettings

__all__ = ["KEY_VARIABLES", "ModelSettings", "connect", "spec_from_environment"]

KEY_VARIABLES: dict[str, tuple[str, ...]] = {}


def connect(spec: str, settings: ModelSettings | None = None, *, progress: bool = True) -> Model:
    if spec.partition(":")[0] != "local":
        raise ConfigError("Only local models are available. Use -m local.")
    from mullover.models.local.model import LocalModel

    return LocalModel(spec, settings or ModelSettings(), progress=progress)


def spec_from_environment() -> str | None:
    return None
