"""Ollama's own API. Its Chat Completions can neither tell nor set the size of the context."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

import httpx2

from mullover.core.errors import ConfigError
from mullover.models.remote import route
from mullover.models.remote.chat import ChatCodec, lines
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.failures import ApiFailure
from mullover.models.remote.transport import Json

TEMPERATURE = 0.8
"""Ollama's own default. Its Chat Completions uses 1 when none is sent."""
_CONTEXT = 32_768  # room to think, in memory that a laptop has
_SECONDS = 3
_TRAINED = r"[^.]+\.context_length"
_OPTIONS = {
    "max_tokens": "num_predict",
    "max_completion_tokens": "num_predict",
    "temperature": "temperature",
    "seed": "seed",
    "stop": "stop",
}


@dataclass(frozen=True)
class OllamaInfo:
    context: int
    thinks: bool
    tools: bool


def describe(endpoint: Endpoint, context: int | None) -> OllamaInfo | None:
    """Ask the server about the model. None if it does not say, as behind a gateway."""
    root, names = endpoint.url.removesuffix("/v1"), (endpoint.model, f"{endpoint.model}:latest")
    headers = httpx2.Headers(endpoint.base_headers)
    headers.update(endpoint.headers)
    try:
        with httpx2.Client(headers=headers, timeout=_SECONDS, **route.client_options(root)) as http:
            running = http.get(f"{root}/api/ps").raise_for_status().json()["models"]
            answer = http.post(f"{root}/api/show", json={"model": endpoint.model})
            shown = answer.raise_for_status().json()
        loaded = [m.get("context_length", 0) for m in running if m["name"] in names]
        own = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters", ""), re.M)
        wanted = context or (int(own[1]) if own else max([_CONTEXT, *loaded]))
        trained = [n for key, n in shown["model_info"].items() if re.fullmatch(_TRAINED, key)]
        able = shown["capabilities"]
        return OllamaInfo(min([wanted, *trained]), "thinking" in able, "tools" in able)
    except ImportError:
        raise ConfigError(route.NO_SOCKS) from None
    except (httpx2.HTTPError, LookupError, TypeError, AttributeError, ValueError):
        return None


class OllamaCodec(ChatCodec):
    """Chat Completions to `/api/chat`, and back."""

    def __init__(self, context: int) -> None:
        super().__init__()
        self._context, self._streamed = context, False

    def request(self, url: str, body: Json) -> tuple[str, Json]:
        self._streamed = bool(body.get("stream"))
        options = {own: body[name] for name, own in _OPTIONS.items() if name in body}
        native = {
            "model": body["model"],
            "messages": _messages(body["messages"]),
            "stream": self._streamed,
            "options": options | {"num_ctx": self._context},
        }
        if tools := body.get("tools"):
            native["tools"] = tools
        if shape := body.get("response_format"):
            native["format"] = shape["json_schema"]["schema"]
        if effort := body.get("reasoning_effort"):
            native["think"] = effort != "none" and effort
        return re.sub(r"(/v1)?/chat/completions$", "/api/chat", url), native

    def is_stream(self, start: str) -> bool:
        return self._streamed

    def completion(self, payload: Json) -> Json:
        if not payload["done"]:
            raise ApiFailure("the reply was not done", "broken off")
        return super().completion(_as_chat(payload))

    def chunk(self, payload: Json) -> Json:
        return super().chunk(payload if "error" in payload else _as_chat(payload))

    def events(self, pieces: AsyncIterator[str]) -> AsyncIterator[str]:
        return super().events(f"data: {line}\n" async for line in lines(pieces))


def _messages(messages: list[Json]) -> list[Json]:
    native, names = [], {}
    for message in messages:
        turn = {"role": message["role"], "content": message.get("content") or ""}
        if thinking := message.get("reasoning"):
            turn["thinking"] = thinking
        for call in message.get("tool_calls", ()):
            names[call["id"]] = name = call["function"]["name"]
            function = {"name": name, "arguments": json.loads(call["function"]["arguments"])}
            turn.setdefault("tool_calls", []).append({"id": call["id"], "function": function})
        if id := message.get("tool_call_id"):
            turn |= {"tool_call_id": id, "tool_name": names.get(id, "")}
        native.append(turn)
    return native


def _as_chat(payload: Json) -> Json:
    message = payload.get("message") or {}
    read, written = payload.get("prompt_eval_count"), payload.get("eval_count")
    choice = {
        "message": {
            "content": message.get("content"),
            "reasoning": message.get("thinking"),
            "tool_calls": message.get("tool_calls"),
        },
        "finish_reason": payload["done"] and (payload.get("done_reason") or "stop"),
    }
    return {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}}
