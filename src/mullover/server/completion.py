"""An answer, and the JSON that carries it: whole, or as the chunks of a stream."""

import json
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mullover.core.budget import ModelUsage
from mullover.core.model import ToolCall
from mullover.server.request import ChatRequest

Json = dict[str, Any]
FinishReason = Literal["stop", "length", "tool_calls"]


@dataclass(frozen=True)
class Answer:
    text: str | None
    finish_reason: FinishReason = "stop"
    tool_calls: Sequence[ToolCall] = ()
    refusal: str | None = None
    technique: str | None = None
    """None for a request that passed through."""
    warnings: Sequence[str] = ()


REFUSED = Answer(None, refusal="The model's provider declined this request.")


class Completion:
    """The reply to one request."""

    def __init__(self, request: ChatRequest) -> None:
        self.id, self.request = f"chatcmpl-{secrets.token_hex(12)}", request
        self.usage = ModelUsage()
        """Of every call so far."""
        self._created = int(time.time())

    def whole(self, answer: Answer) -> Json:
        message: Json = {"role": "assistant", "content": answer.text, "refusal": answer.refusal}
        if answer.tool_calls:
            message["tool_calls"] = list(map(_call, answer.tool_calls))
        choices = [_choice(answer.finish_reason, message=message)]
        return self._envelope("chat.completion", choices) | self.totals(answer)

    def first_chunk(self) -> Json:
        return self._chunk(role="assistant", content="")

    def last_chunks(self, answer: Answer) -> Iterator[Json]:
        if answer.text:
            yield self._chunk(content=answer.text)
        if answer.refusal:
            yield self._chunk(refusal=answer.refusal)
        for index, call in enumerate(answer.tool_calls):
            yield self._chunk(tool_calls=[{"index": index, **_call(call)}])
        totals = self.totals(answer)
        yield self._chunk(answer.finish_reason) | {"mullover": totals["mullover"]}
        if self.request.stream_options.include_usage:
            yield self._chunk() | {"choices": [], "usage": totals["usage"]}

    def totals(self, answer: Answer | None = None) -> Json:
        """Return the usage, and what OpenAI's shape has no place for. An error has them too."""
        usage = self.usage
        return {
            "usage": {
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
                "total_tokens": usage.input_tokens + usage.output_tokens,
                "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
                "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
            },
            "mullover": {
                "technique": answer and answer.technique,
                **usage.model_dump(include={"calls", "cost_usd", "estimated"}),
                "warnings": [*self.request.warnings, *(answer.warnings if answer else ())],
            },
        }

    def _chunk(self, finish_reason: FinishReason | None = None, **delta: object) -> Json:
        return self._envelope("chat.completion.chunk", [_choice(finish_reason, delta=delta)])

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        about = {"id": self.id, "created": self._created, "model": self.request.model}
        return {"object": kind, **about, "choices": choices}


def _choice(finish_reason: FinishReason | None, **content: Json) -> Json:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _call(call: ToolCall) -> Json:
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {
        "id": call.id or f"call_{secrets.token_hex(12)}",
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }


def until_stop(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=None)]
