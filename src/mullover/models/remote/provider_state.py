"""What a provider must be handed back of its own reply: thinking, signatures and item ids.

The state lists the reply's parts in order. Text and arguments stay in the message alone.
"""

from typing import Any

from pydantic_ai import messages as ai
from pydantic_core import to_jsonable_python

from mullover.core.model import Message, ToolCall
from mullover.core.text import storable

_KEPT = ("id", "signature", "provider_name", "provider_details")


def state_of(response: ai.ModelResponse, owner: str, tagged: str) -> dict[str, Any] | None:
    """Return the state, if any. `tagged` is thinking that stood in tags before the text."""
    parts: list[dict[str, Any]] = []
    for part in response.parts:
        kept = {name: value for name in _KEPT if (value := getattr(part, name, None))}
        if isinstance(part, ai.ThinkingPart):
            parts.append({"thinking": storable(part.content), "kept": kept})
        elif isinstance(part, ai.TextPart):
            parts.append({"length": len(part.content), "kept": kept})
        elif isinstance(part, ai.ToolCallPart):
            parts.append({"call": part.tool_call_id, "kept": kept})
    if not (tagged or any("thinking" in part or part["kept"] for part in parts)):
        return None
    return {"owner": owner, "tagged": storable(tagged), "parts": to_jsonable_python(parts)}


def is_owned(message: Message, owner: str) -> bool:
    """Whether this model wrote the state. Another would reject the signatures in it."""
    return (message.provider_state or {}).get("owner") == owner


def parts_of(
    text: str, calls: list[ToolCall], state: dict[str, Any] | None
) -> list[ai.ModelResponsePart]:
    """Rebuild a reply's parts. The caller may have changed its text, or left out some calls."""
    parts: list[ai.ModelResponsePart] = []
    stored, calls = state["parts"] if state else [], list(calls)
    text = state["tagged"] + text if state else text
    last_text = next((entry for entry in reversed(stored) if "length" in entry), None)
    if text and not last_text:
        thinking = [entry for entry in stored if "thinking" in entry]
        last_text = {"length": len(text), "kept": {}}
        stored = [*thinking, last_text, *(entry for entry in stored if "call" in entry)]
    for entry in stored:
        if "thinking" in entry:
            parts.append(ai.ThinkingPart(entry["thinking"], **entry["kept"]))
        elif "length" in entry:
            end = len(text) if entry is last_text else entry["length"]
            piece, text = text[:end], text[end:]
            if piece.strip() or entry["kept"]:
                parts.append(ai.TextPart(piece, **entry["kept"]))
        elif call := next((call for call in calls if call.id == entry["call"]), None):
            calls.remove(call)
            parts.append(ai.ToolCallPart(call.name, call.arguments, call.id, **entry["kept"]))
    parts += (ai.ToolCallPart(call.name, call.arguments, call.id) for call in calls)
    while parts and isinstance(parts[-1], ai.ThinkingPart):  # which no provider takes at the end
        parts.pop()
    return parts
