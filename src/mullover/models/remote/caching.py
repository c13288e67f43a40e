"""Where a request's shared prefixes end, in the terms of each provider that must be told."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from mullover.core.model import Message
from mullover.models.remote.clients import SdkProfile
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.transport import Json

_MOST = 4  # Anthropic takes no more


@dataclass(frozen=True)
class CacheStyle:
    system_setting: str
    """The pydantic-ai setting that marks the system prompt."""
    tool_mark: Json | None = None
    """The fields that mark a tool's result, where a `CachePoint` cannot."""
    settings: Json = field(default_factory=dict)
    """For a request with any mark."""


def style_for(endpoint: Endpoint, profile: SdkProfile) -> CacheStyle | None:
    """Return how to mark shared prefixes, or None if the provider finds them by itself."""
    if endpoint.provider == "anthropic":
        return CacheStyle("anthropic_cache_instructions")
    # Gemini takes marks too, but needs none, and is billed twice for a prompt that ends in one.
    if profile.get("openrouter_supports_cache_control") and profile.get(
        "openrouter_supports_trailing_cache_control", True
    ):
        return CacheStyle("openrouter_cache_instructions", {"cache_control": {"type": "ephemeral"}})
    if endpoint.provider == "openai" and profile.get("openai_supports_prompt_cache_breakpoints"):
        # Else it also charges for writing the part that no other request shares.
        explicit = {"mode": "explicit"}
        mark = {"prompt_cache_breakpoint": explicit}
        return CacheStyle(
            "openai_cache_instructions", mark, {"openai_prompt_cache_options": explicit}
        )
    return None


def marked(messages: Sequence[Message]) -> set[int]:
    """Choose the messages to mark: the first that is shared, and the last few."""
    ends, markable = set(), None
    for number, message in enumerate(messages):
        if message.role != "assistant" and message.content.strip():
            markable = number
        if message.shared and markable is not None:
            ends.add(markable)
    ordered = sorted(ends)
    return {*ordered[:1], *ordered[1 - _MOST :]}


def mark_tool_results(body: Json, mark: Json, places: Collection[int]) -> None:
    """Mark the results at these places. All become blocks, so that only the mark ever differs."""
    if "input" in body:
        results = [item for item in body["input"] if item.get("type") == "function_call_output"]
        key, kind = "output", "input_text"
    else:
        results = [item for item in body["messages"] if item["role"] == "tool"]
        key, kind = "content", "text"
    for place, result in enumerate(results):
        if result[key].strip():
            result[key] = [{"type": kind, "text": result[key]} | (mark if place in places else {})]
