"""The base of every value."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Immutable, and the same after a round trip through JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid")
