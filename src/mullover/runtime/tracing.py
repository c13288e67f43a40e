"""OpenTelemetry spans for runs, model calls and tools, by the GenAI semantic conventions.

They do nothing until the caller's program sets up an SDK. Text goes through `_Span.capture` alone.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from opentelemetry import trace
from opentelemetry.util.types import AttributeValue

from mullover.core.budget import Charge, Exhausted, ModelUsage
from mullover.core.model import ModelReply, ModelRequest
from mullover.core.result import Result
from mullover.core.text import storable
from mullover.runtime import span_content

Attributes = Mapping[str, AttributeValue | None]

_tracer = trace.get_tracer("mullover")
_PROVIDER_NAMES = {"google": "gcp.gemini"}
_charges: ContextVar[list[Charge] | None] = ContextVar("charges", default=None)
"""Of the calls that the current run has made in this session."""


class _Span:
    def __init__(self, span: trace.Span) -> None:
        self._span = span

    def set(self, attributes: Attributes) -> None:
        self._span.set_attributes(_known(attributes))

    def capture(self, key: str, text: Callable[[], str | None]) -> None:
        """Set an attribute that holds text, if the user has asked for those."""
        if self._span.is_recording() and span_content.is_captured() and (value := text()):
            self._span.set_attribute(key, span_content.masked(value))

    def fail(self, kind: str, message: str = "") -> None:
        self.set({"error.type": kind})
        shown = span_content.masked(message) if message and span_content.is_captured() else None
        self._span.set_status(trace.StatusCode.ERROR, shown)


class RunSpan(_Span):
    def finish(self, result: Result) -> None:
        self.set(
            {
                "mullover.stop_reason": result.stop_reason,
                "mullover.verification": result.verification,
                "mullover.doubts": len(result.doubts),
            }
        )
        self.capture("mullover.answer", lambda: result.answer)
        if result.error:
            self.fail(result.error.kind, result.error.message)


class ChatSpan(_Span):
    def replied(self, reply: ModelReply) -> None:
        reason = _finish_reason(reply)
        self.set({"gen_ai.response.finish_reasons": [reason]})
        self.capture("gen_ai.output.messages", lambda: span_content.output_messages(reply, reason))

    def charged(self, charge: Charge) -> None:
        if not self._span.is_recording():
            return
        self.set(
            {
                "gen_ai.usage.input_tokens": charge.input_tokens,
                "gen_ai.usage.output_tokens": charge.output_tokens,
                "gen_ai.usage.cache_read.input_tokens": charge.cached_tokens or None,
                "gen_ai.usage.reasoning.output_tokens": charge.reasoning_tokens or None,
                "mullover.usage.cost_usd": charge.cost_usd,
                "mullover.usage.estimated": charge.estimated,
            }
        )
        if (charges := _charges.get()) is not None:
            charges.append(charge)


class ToolSpan(_Span):
    def observed(self, arguments: object, text: str) -> None:
        """Record what a model passed to the tool, and what it is shown in return."""
        self.capture("gen_ai.tool.call.arguments", lambda: span_content.as_json(arguments))
        self.capture("gen_ai.tool.call.result", lambda: text)


S = TypeVar("S", bound=_Span)


@contextmanager
def run_span(run_id: str, *, task: str, technique: str) -> Iterator[RunSpan]:
    """Trace one session of a run. Its totals leave out what earlier sessions spent."""
    attributes = {
        "gen_ai.agent.name": "mullover",
        "gen_ai.conversation.id": run_id,
        "mullover.task": task,
        "mullover.technique": technique,
    }
    charges: list[Charge] = []
    with _traced(RunSpan, "invoke_agent", "mullover", attributes) as span:
        token = _charges.set(charges)
        try:
            yield span
        finally:
            _charges.reset(token)
            # Not under `gen_ai.usage`, or a sum over the trace would count each token twice.
            totals = ModelUsage.of(charges).model_dump()
            span.set({f"mullover.total.{name}": amount for name, amount in totals.items()})


@contextmanager
def chat_span(model: str, request: ModelRequest) -> Iterator[ChatSpan]:
    """Trace one attempt at a model call."""
    provider, _, name = model.partition("@")[0].partition(":")
    attributes: Attributes = {
        "gen_ai.provider.name": _PROVIDER_NAMES.get(provider, provider),
        "gen_ai.request.model": name or provider,
        "gen_ai.request.max_tokens": request.max_tokens,
        "gen_ai.request.temperature": request.temperature,
        "gen_ai.output.type": "json" if request.json_schema else None,
        "mullover.model": model,
        "mullover.reasoning": request.reasoning,
    }
    with _traced(ChatSpan, "chat", name or provider, attributes, trace.SpanKind.CLIENT) as span:
        span.capture("gen_ai.input.messages", lambda: span_content.input_messages(request.messages))
        yield span


def tool_span(name: str) -> AbstractContextManager[ToolSpan]:
    """Trace a tool, or a step such as a check. The name must not be a model's own text."""
    return _traced(ToolSpan, "execute_tool", name, {"gen_ai.tool.name": name})


@contextmanager
def _traced(
    of: type[S],
    operation: str,
    subject: str,
    attributes: Attributes,
    kind: trace.SpanKind = trace.SpanKind.INTERNAL,
) -> Iterator[S]:
    with _tracer.start_as_current_span(
        storable(f"{operation} {subject}"),
        kind=kind,
        attributes=_known({"gen_ai.operation.name": operation, **attributes}),
        # Either would record the error's message.
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        span = of(current)
        try:
            yield span
        except (asyncio.CancelledError, Exhausted):  # as when another branch has won
            span.set({"mullover.interrupted": True})
            raise
        except Exception as error:
            span.fail(type(error).__name__, str(error))
            raise


def _known(attributes: Attributes) -> dict[str, AttributeValue]:
    return {key: value for key, value in attributes.items() if value is not None}


def _finish_reason(reply: ModelReply) -> str:
    if reply.refusal:
        return "content_filter"
    if reply.cut_off:
        return "length"
    return "tool_call" if reply.tool_calls else "stop"
