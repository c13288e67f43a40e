"""Answering a request with tools, which the client runs: one call to the model."""

import json
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from mullover.api.options import OnEvent
from mullover.api.service import Service
from mullover.context.requirements import Requirements
from mullover.core.errors import ToolsUnsupported
from mullover.core.model import Message, ModelReply
from mullover.runtime.replies import code_blocks, visible
from mullover.server import errors
from mullover.server.completion import REFUSED, Answer, until_stop
from mullover.server.formats import format_of
from mullover.server.messages import Conversation
from mullover.server.options import client_settings
from mullover.server.request import ChatRequest


class Passthrough:
    """One call to the model. Creating it checks the request, and spends nothing."""

    def __init__(self, request: ChatRequest, service: Service) -> None:
        self._request, self._service = request, service
        self._settings = client_settings(request, service)
        self._conversation = Conversation.of(request.messages)
        self._output_type, self._warnings = format_of(request.response_format)
        self._tools, self._must_call = request.offered_tools, request.must_call
        if self._must_call and not self._tools:
            raise errors.invalid("tool_choice", "`tool_choice` needs its tool in `tools`. Add it.")
        if not service.models[0].abilities.tools:
            raise errors.for_client(ToolsUnsupported(""))

    async def __call__(self, on_event: OnEvent) -> Answer:
        schema = self._output_type.model_json_schema() if self._output_type else None
        # A `ModelRequest` cannot force or limit tool calls, so that is asked for, and then checked.
        instructions = (
            self._conversation.system,
            self._must_call and "Reply with a tool call.",
            not self._request.parallel_tool_calls and "Make at most one tool call in a reply.",
            schema and f"Give your answer as JSON alone, in this schema: {json.dumps(schema)}",
        )
        system = [Message(role="system", content=text) for text in instructions if text]
        strict = Requirements(output_schema=schema).strict_schema
        fields = {
            "messages": (*system, *self._conversation.turns),
            "tools": self._tools,
            "max_tokens": self._request.token_limit,
            "stop": self._request.stops,
            "json_schema": strict if self._service.models[0].abilities.json_schema else None,
        }
        reply = await self._service.call(fields, self._settings, on_event)
        return replace(self._answer(reply), warnings=self._warnings)

    def _answer(self, reply: ModelReply) -> Answer:
        if reply.refusal:
            return REFUSED
        text = until_stop(visible(reply.text), self._request.stops)
        calls = reply.tool_calls[: None if self._request.parallel_tool_calls else 1]
        if reply.cut_off:
            return Answer(text, "length", calls)
        if calls:
            return Answer(text or None, "tool_calls", calls)
        if self._must_call:
            raise errors.ApiError(502, "no_answer", "The model called no tool, though it had to.")
        return Answer(_part_that_fits(text, self._output_type) if self._output_type else text)


def _part_that_fits(text: str, output_type: type[BaseModel]) -> str:
    """Return the whole text if it is of the type, or else its last code block that is."""
    for candidate in (text, *reversed(code_blocks(text))):
        with suppress(ValidationError):
            output_type.model_validate_json(candidate)
            return candidate.strip()
    raise errors.ApiError(502, "no_answer", "The model gave no answer that fits `response_format`.")
