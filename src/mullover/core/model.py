"""The model interface: one async method, with declared abilities and prices."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveInt

from mullover.core.frozen import Frozen

# Allowances for a chat template's own tokens, and for the text that introduces a schema.
_TEMPLATE_TOKENS = 64
_TOKENS_PER_MESSAGE = 8
_SCHEMA_TOKENS = 256


class Message(Frozen):
    """One turn. Neighbours with the same role are parts of one turn, joined by a blank line."""

    role: Literal["system", "user", "assistant"]
    content: str
    shared: bool = False
    """Other requests begin with everything up to the end of this message, so cache it."""


class ModelRequest(Frozen):
    messages: tuple[Message, ...]
    max_tokens: PositiveInt
    temperature: float | None = None
    seed: int | None = None
    json_schema: dict[str, Any] | None = None
    """The shape of the reply. The prompt describes it too, so a model may ignore this."""
    prefill: str = ""
    """The start of the reply, for a model that can prefill. The reply's text leaves it out."""
    stop: tuple[str, ...] = ()
    folder: str | None = None
    """For a model that `explores`: the path of a copy of the code, which it may read."""


class SubagentCall(Frozen):
    """A task that an agent delegated to a subagent, and its result."""

    task: str
    result: str


class ModelReply(Frozen):
    text: str
    cut_off: bool = False
    """The reply ran into `max_tokens`."""
    input_tokens: int | None = None
    """The whole prompt, cached part included. None where the provider does not say."""
    output_tokens: int | None = None
    cached_tokens: int = 0
    cost_usd: float | None = None
    """The exact cost, where the adapter knows better than the model's `price`."""
    errands: tuple[SubagentCall, ...] = ()


class Abilities(Frozen):
    context: PositiveInt = 32_768
    """Tokens of prompt and reply together."""
    json_schema: bool = False
    prefill: bool = False
    small: bool = False
    """A weak model, which gets short prompts and repairs code by infilling."""
    explores: bool = False
    """It reads code with tools of its own, so what a call will spend cannot be known ahead."""


class Price(Frozen):
    """US dollars per million tokens. Where rates vary these are the highest, for reserving."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class Model(ABC):
    """The base of every model. Implement `complete`; retries, budget and storage are external."""

    name: str = "custom"
    abilities: Abilities = Abilities()
    price: Price | None = None
    concurrency: int = 8
    """Requests in flight at once, unless the run says otherwise."""
    request_timeout: float = 180
    """Seconds for one request, unless the run says otherwise."""

    @abstractmethod
    async def complete(self, request: ModelRequest) -> ModelReply:
        """Make exactly one attempt. Raise `ProviderError` if it fails."""

    async def count_tokens(self, request: ModelRequest) -> int:
        """An upper bound on the prompt's tokens. By default its bytes, as no token is shorter."""
        texts = [request.prefill, *(message.content for message in request.messages)]
        overhead = _TEMPLATE_TOKENS + _TOKENS_PER_MESSAGE * len(request.messages)
        if request.json_schema:
            texts.append(json.dumps(request.json_schema))
            overhead += _SCHEMA_TOKENS
        return overhead + sum(len(text.encode(errors="replace")) for text in texts)

    async def open(self, notify: Callable[[str], None]) -> None:  # noqa: B027
        """Prepare for the first request, outside the run's time limit. `notify` warns the user."""

    async def close(self) -> None:  # noqa: B027
        """Release what `open` took. Called once for each `open`, even one that failed."""
