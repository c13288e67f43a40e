"""The text that spans hold if the user asks for it, in the GenAI conventions' shapes."""

import json
import os
import re
from collections.abc import Iterator, Sequence

from mullover.core.model import Message, ModelReply
from mullover.core.text import storable
from mullover.workspace.private_files import SHORTEST_CREDENTIAL

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)

Part = dict[str, object]


def is_captured() -> bool:
    return os.environ.get(CAPTURE, "").strip().lower() in ("true", "span_only", "span_and_event")


def masked(text: str) -> str:
    """Hide the environment's credentials. What commands printed has been masked already."""
    secrets = {
        value: f"${name}"
        for name, value in os.environ.items()
        if len(value) >= SHORTEST_CREDENTIAL and _SECRET_NAME.search(name)
    }
    for value in sorted(secrets, key=len, reverse=True):
        for spelling in (value, json.dumps(value, ensure_ascii=False)[1:-1]):
            text = text.replace(spelling, secrets[value])
    return storable(text)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def input_messages(messages: Sequence[Message]) -> str:
    return as_json([{"role": message.role, "parts": list(_parts(message))} for message in messages])


def output_messages(reply: ModelReply, finish_reason: str) -> str:
    message = Message(
        role="assistant", content=reply.text, thinking=reply.thinking, tool_calls=reply.tool_calls
    )
    parts = list(_parts(message))
    return as_json([{"role": "assistant", "parts": parts, "finish_reason": finish_reason}])


def _parts(message: Message) -> Iterator[Part]:
    if message.thinking:
        yield {"type": "reasoning", "content": message.thinking}
    if message.role == "tool":
        answered = {"id": message.tool_call_id, "response": message.content}
        yield {"type": "tool_call_response", **answered}
    elif message.content:
        yield {"type": "text", "content": message.content}
    for call in message.tool_calls:
        yield {"type": "tool_call", **call.model_dump()}
