"""Chat Completions as many servers speak it, put into the form that OpenAI's SDK reads."""

import json
from collections.abc import AsyncIterator
from typing import Any

from mullover.models.remote.failures import ApiFailure, failure_in, message_of
from mullover.models.remote.transport import Codec, Json

_FINISH_REASONS = {
    **dict.fromkeys(["length", "model_length", "max_tokens"], "length"),
    **dict.fromkeys(["content_filter", "sensitive", "refusal"], "content_filter"),
}
_BROKEN_OFF = ("error", "abort", "insufficient", "cancel", "fail", "overload", "timeout")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)


class ChatCodec(Codec):
    def __init__(self) -> None:
        self._finish: str | None = None
        self._call_ids: list[str | None] = []
        self._open_calls: dict[int | None, int] = {}
        """By the server's index for a streamed tool call, its place in `_call_ids`."""

    def request(self, url: str, body: Json) -> tuple[str, Json]:
        # These say what holds anyway, and some servers reject the fields.
        defaults = {"stream": False, "tool_choice": "auto"}
        return url, {k: v for k, v in body.items() if k not in defaults or v != defaults[k]}

    def whole(self, text: str) -> str:
        payload: Any = text
        try:
            payload = json.loads(text)
            return json.dumps(self.completion(payload))
        except _MALFORMED:
            raise failure_in(payload) from None

    async def events(self, pieces: AsyncIterator[str]) -> AsyncIterator[str]:
        async for line in lines(pieces):
            name, _, data = line.partition(":")
            if name == "error":  # llama-server's field for one
                raise ApiFailure(data.strip(), "broken off")
            if name != "data" or not data.strip():
                continue
            if data.strip() == "[DONE]":
                self._finish = self._finish or "stop"
                yield "data: [DONE]\n\n"
                return
            try:
                chunk = self.chunk(json.loads(data))
            except _MALFORMED:
                raise ApiFailure(data) from None
            yield f"data: {json.dumps(chunk)}\n\n"
        if not self._finish:
            raise ApiFailure("the stream ended early", "broken off")

    def completion(self, payload: Json) -> Json:
        choice = self._choice(payload["choices"][0], "message")
        for call in choice["message"].get("tool_calls") or ():
            call |= {"type": "function", "id": call.get("id") or ""}
        choice["finish_reason"] = choice["finish_reason"] or "stop"
        return _envelope(payload, "chat.completion", [choice])

    def chunk(self, payload: Json) -> Json:
        # OpenRouter may report the reply limit as an error too.
        if (payload.get("error") or payload.get("object") == "error") and self._finish != "length":
            return {"error": payload.get("error") or payload}
        choices = [self._choice(choice, "delta") for choice in (payload.get("choices") or [])[:1]]
        for choice in choices:
            for call in choice["delta"].get("tool_calls") or ():
                call["index"] = self._index(call)
        return _envelope(payload, "chat.completion.chunk", choices)

    def _choice(self, choice: Json, key: str) -> Json:
        if reason := choice.get("finish_reason"):
            if any(word in reason.lower() for word in _BROKEN_OFF):
                cause = f": {message_of(choice['error'])}" if choice.get("error") else ""
                raise ApiFailure(f"finish_reason {reason}{cause}", "broken off")
            if choice.get("native_finish_reason") == "refusal":  # Claude's, through a gateway
                reason = "refusal"
            reason = self._finish = _FINISH_REASONS.get(reason.lower(), "stop")
        message = choice[key] if key == "message" else choice.get(key) or choice.get("message")
        return {"index": 0, "finish_reason": reason or None, key: _message(message or {})}

    def _index(self, call: Json) -> int:
        """Number a streamed tool call. Some servers give no index, or the same one to all."""
        index, id = call.get("index"), call.get("id")
        known = self._open_calls.get(index)
        named = (call.get("function") or {}).get("name")
        if known is None or (named and (id != self._call_ids[known] if id else index is None)):
            self._open_calls[index] = len(self._call_ids)
            self._call_ids.append(id)
        return self._open_calls[index]


async def lines(pieces: AsyncIterator[str]) -> AsyncIterator[str]:
    rest = ""
    async for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        for line in whole:
            yield line
    yield rest


def _envelope(payload: Json, kind: str, choices: list[Json]) -> Json:
    return {
        "id": str(payload.get("id") or ""),
        "object": kind,
        "created": 0,
        "model": str(payload.get("model") or ""),
        "provider": str(payload.get("provider") or ""),
        "choices": choices,
        "usage": _usage(payload.get("usage") or {}),
    }


def _message(message: Json) -> Json:
    message = message | {"role": "assistant"}
    if isinstance(parts := message.get("content"), list):
        message["content"] = _text(parts)
        thoughts = (part["thinking"] for part in parts if part.get("type") == "thinking")
        if thinking := "".join(map(_text, thoughts)):  # as Mistral sends it
            message["reasoning_content"] = thinking
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        function["arguments"] = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return message


def _text(parts: str | list[Json]) -> str:
    if isinstance(parts, str):
        return parts
    return "".join(part["text"] for part in parts if part.get("type") == "text")


def _usage(usage: Json) -> Json | None:
    if not (read := usage.get("prompt_tokens")):
        return None
    written, details = usage.get("completion_tokens") or 0, usage.get("completion_tokens_details")
    # Gemini and xAI bill for thinking, and count it only in the total.
    unlisted = max((usage.get("total_tokens") or 0) - read - written, 0)
    if unlisted and "completion_tokens" in usage and not (details or {}).get("reasoning_tokens"):
        details = {"reasoning_tokens": unlisted}
    return usage | {
        "completion_tokens": written + unlisted,
        "completion_tokens_details": details,
        "total_tokens": read + written + unlisted,
    }
