"""pydantic-ai's responses and errors, in our terms."""

import re

from pydantic_ai import exceptions as errors
from pydantic_ai import messages as ai

from mullover.core.model import ModelReply, ToolCall
from mullover.core.text import storable
from mullover.models.prefill import continuation
from mullover.models.remote import prices
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.failures import ApiFailure, Kind, message_of, redacted
from mullover.models.remote.provider_state import state_of
from mullover.models.remote.request_builder import RequestBuilder

_KINDS: dict[type, Kind] = {
    errors.ModelQuotaExceededError: "quota",
    errors.ModelRateLimitError: "rate",
    errors.ModelAuthenticationError: "key",
    errors.ModelNotFoundError: "missing",
    errors.ModelContextWindowExceededError: "too long",
    errors.ModelRequestRejectedError: "rejected",
    errors.ModelRequestTimeout: "unanswered",
}
_TAGGED = re.compile(r"\s*<think>(.*?)</think>\n*", re.DOTALL)
_RAW_CALL = re.compile(r"^(<tool_call>|\[TOOL_CALLS\])", re.MULTILINE)
_REASONS = ("refusal", "block_reason_message", "refusal_category", "block_reason", "finish_reason")


def progress_in(event: ai.ModelResponseStreamEvent) -> str:
    """Return the text or thinking that an event adds."""
    match event:
        case ai.PartStartEvent(part=ai.TextPart() | ai.ThinkingPart() as part):
            return part.content
        case ai.PartDeltaEvent(delta=ai.TextPartDelta() | ai.ThinkingPartDelta() as delta):
            return delta.content_delta or ""
    return ""


def reply_of(response: ai.ModelResponse, sent: RequestBuilder, *, streamed: bool) -> ModelReply:
    """Read a response, all but its cost. Raise `ApiFailure` if it was not finished."""
    details, finish = response.provider_details or {}, response.finish_reason
    stated = details.get("finish_reason")
    if finish == "content_filter":
        reason = next(filter(None, map(details.get, _REASONS)), "content_filter")
        reply = ModelReply(text="", refusal=redacted(str(reason), sent.endpoint))
    elif finish == "error" or (not finish and (stated or streamed)):
        cause = f"finish reason {stated}" if stated else "the stream ended early"
        raise ApiFailure(cause, "broken off")
    else:
        reply = _content(response, sent)
    usage = response.usage
    if not usage.input_tokens:  # No prompt is empty, so the server did not say.
        return reply
    wrote = reply.text or reply.thinking or reply.tool_calls
    thought = usage.output_reasoning_tokens or usage.details.get("reasoning_tokens", 0)
    counts = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens or (None if wrote else 0),
        "cached_tokens": usage.cache_read_tokens,
        "reasoning_tokens": min(thought, usage.output_tokens),
    }
    return reply.model_copy(update=counts)


def is_raw_call(reply: ModelReply) -> bool:
    """Whether the server left a tool call in the text, where it would pass for the answer."""
    prose = "".join(reply.text.strip().split("```")[::2])
    return not (reply.tool_calls or reply.cut_off) and bool(_RAW_CALL.search(prose))


def _content(response: ai.ModelResponse, sent: RequestBuilder) -> ModelReply:
    text = "".join(part.content for part in response.parts if isinstance(part, ai.TextPart))
    thoughts = [_thinking(part) for part in response.parts if isinstance(part, ai.ThinkingPart)]
    if tagged := _TAGGED.match(text):
        text, thoughts = text[tagged.end() :], [*thoughts, tagged[1].strip()]
    text, stopped = continuation(text, sent.request, echoed="prefill" not in sent.options)
    return ModelReply(
        text=storable(text),
        cut_off=response.finish_reason == "length" and not stopped,
        thinking=storable("\n\n".join(filter(None, thoughts))),
        tool_calls=tuple(map(_tool_call, response.tool_calls)),
        provider_state=state_of(response, sent.owner, tagged[0] if tagged else ""),
    )


def _thinking(part: ai.ThinkingPart) -> str:
    """Return the thinking. Behind the Responses API, an open model's is raw, and no summary."""
    return part.content or "".join((part.provider_details or {}).get("raw_content", ()))


def _tool_call(part: ai.ToolCallPart) -> ToolCall:
    text = storable(part.args) if isinstance(part.args, str) else ""
    try:
        arguments = {} if text.isspace() else part.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return ToolCall(name=storable(part.tool_name), arguments=text, id=part.tool_call_id)
    return ToolCall(name=storable(part.tool_name), arguments=arguments, id=part.tool_call_id)


def failure_of(
    error: Exception, endpoint: Endpoint, status: int | None = None, *, begun: bool = False
) -> ApiFailure:
    """Read an SDK's error. `status` is that of the HTTP response, where we saw it."""
    text = getattr(error, "body", None) or getattr(error, "message", None) or repr(error)
    kind = next((kind for of, kind in _KINDS.items() if isinstance(error, of)), None)
    if isinstance(error, errors.ModelConnectionError):
        kind = "unsent" if error.phase in ("pool", "connect") else "unanswered"
    redirect = status if (status or 0) >= 300 else None
    status = getattr(error, "status_code", None) or redirect
    # An overload in place of the first event is HTTP 529 by another route: no work was done.
    turned_away = status == 529 and not begun
    return ApiFailure(
        message_of(text),
        kind,
        status,
        getattr(error, "retry_after", None),
        prices.nearest_name(endpoint) if kind == "missing" else None,
        str(getattr(error, "provider_error_code", None) or ""),
        getattr(error, "in_stream", False) and not turned_away,
    )
