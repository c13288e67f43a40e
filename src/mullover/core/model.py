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
_TOOLS_TOKENS = 1024


Reasoning = Literal["off", "low", "medium", "high"]


class ToolSpec(Frozen):
    """A tool that a model may call."""

    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema for an object."""


class ToolCall(Frozen):
    """A model's request to run a tool."""

    name: str
    arguments: dict[str, Any] | str = {}
    """The model's own text, if that is not a JSON object."""
    id: str = ""


class Message(Frozen):
    """One turn. Neighbours with the same role are parts of one turn, joined by a blank line."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    shared: bool = False
    """Other requests begin with everything up to the end of this message, so cache it."""
    tool_calls: tuple[ToolCall, ...] = ()
    """Of an assistant. A `tool` message follows for each, in the same order."""
    tool_call_id: str = ""
    """Of a `tool` message: the call that it answers."""
    thinking: str = ""
    provider_state: dict[str, Any] | None = None
    """Of an assistant: as in the `ModelReply` that it was made from."""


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
    tools: tuple[ToolSpec, ...] = ()
    """Only for a model with `Abilities.tools`."""
    reasoning: Reasoning | None = None
    """How much to think first. None leaves that to the model."""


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
    tool_calls: tuple[ToolCall, ...] = ()
    thinking: str = ""
    """What the model shows of its reasoning."""
    reasoning_tokens: int = 0
    """The part of `output_tokens` that was thinking."""
    provider_state: dict[str, Any] | None = None
    """What the provider must be handed back on the next turn, such as signed thinking."""
    refusal: str = ""
    """Why the provider declined to answer. The request is not sent again."""


class Abilities(Frozen):
    context: PositiveInt = 32_768
    """Tokens of prompt and reply together."""
    json_schema: bool = False
    prefill: bool = False
    small: bool = False
    """A weak model, which gets short prompts and repairs code by infilling."""
    explores: bool = False
    """It reads code with tools of its own, so what a call will spend cannot be known ahead."""
    tools: bool = False
    """It takes `ModelRequest.tools`. Other models are told of tools in text."""
    thinks: bool = False
    """It can reason before it answers, which counts against `max_tokens`."""
    reasoning: Reasoning | None = None
    """The level that the user set for this model. Only `--reasoning` overrides it."""
    max_output: PositiveInt | None = None
    """The user's limit on one reply's tokens, thinking included. It is never raised."""
    streams: bool = False
    """`Model.stream` is called in place of `complete`."""
    caches: bool = False
    """A shared prefix is cheaper once the reply to one request with it has begun."""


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
    """Seconds for one request, or of silence in a stream, unless the run says otherwise."""

    @abstractmethod
    async def complete(self, request: ModelRequest) -> ModelReply:
        """Make exactly one attempt. Raise `ProviderError` if it fails."""

    async def stream(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        """Like `complete`, but pass each piece of text or thinking to `on_text` as it arrives.

        Each call, even with an empty string, restarts the time-out.
        """
        return await self.complete(request)

    async def count_tokens(self, request: ModelRequest) -> int:
        """An upper bound on the prompt's tokens. By default its bytes, as no token is shorter."""
        texts = [request.prefill, *(message.content for message in request.messages)]
        extras = {"tool_calls", "thinking", "provider_state"}
        texts += (
            m.model_dump_json(include=extras)
            for m in request.messages
            if m.tool_calls or m.thinking or m.provider_state
        )
        texts += (tool.model_dump_json() for tool in request.tools)
        overhead = _TEMPLATE_TOKENS + _TOKENS_PER_MESSAGE * len(request.messages)
        if request.json_schema:
            texts.append(json.dumps(request.json_schema))
            overhead += _SCHEMA_TOKENS
        overhead += _TOOLS_TOKENS if request.tools else 0
        return overhead + sum(len(text.encode(errors="replace")) for text in texts)

    async def open(self, notify: Callable[[str], None]) -> None:  # noqa: B027
        """Prepare for the first request, outside the run's time limit. `notify` warns the user."""

    async def close(self) -> None:  # noqa: B027
        """Release what `open` took. Called once for each `open`, even one that failed."""
