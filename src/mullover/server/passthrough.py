"""Answering a request with tools, which the client runs: one call to the model."""

import json

from pydantic import ValidationError

from mullover.api.options import OnEvent
from mullover.api.service import Service
from mullover.context.requirements import Requirements
from mullover.core.errors import ToolsUnsupported
from mullover.core.model import Message, ModelReply, ToolSpec
from mullover.runtime.replies import visible
from mullover.server import errors
from mullover.server.completion import Answer, until_stop
from mullover.server.formats import output_type
from mullover.server.messages import Conversation
from mullover.server.options import client_settings
from mullover.server.request import ChatRequest, Tool


class Passthrough:
    """The call. Creating it checks the request, and spends nothing."""

    def __init__(self, request: ChatRequest, service: Service) -> None:
        self._request, self._service = request, service
        self._settings = client_settings(request, service)
        self._conversation = Conversation.of(request.messages)
        self._output_type = output_type(request.response_format)
        self._tools = _offered(request)
        self._must_call = request.tool_choice not in ("auto", "none")
        if self._must_call and not self._tools:
            raise errors.invalid("tool_choice", "`tool_choice` needs its tool in `tools`. Add it.")
        if not service.models[0].abilities.tools:
            raise errors.for_client(ToolsUnsupported(""))

    async def __call__(self, on_event: OnEvent) -> Answer:
        schema = self._output_type.model_json_schema() if self._output_type else None
        # A `ModelRequest` has no field for the first two, so they are asked for, and then checked.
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
            "stop": self._request.stop,
            "json_schema": strict if self._service.models[0].abilities.json_schema else None,
        }
        return self._answer(await self._service.call(fields, self._settings, on_event))

    def _answer(self, reply: ModelReply) -> Answer:
        if reply.refusal:
            return Answer(None, refusal="The model's provider declined this request.")
        text = until_stop(visible(reply.text), self._request.stop)
        calls = reply.tool_calls[: None if self._request.parallel_tool_calls else 1]
        if reply.cut_off:
            return Answer(text, "length", calls)
        if calls:
            return Answer(text or None, "tool_calls", calls)
        if self._must_call:
            raise errors.ApiError(502, "no_answer", "The model called no tool, though it had to.")
        try:
            if self._output_type:
                self._output_type.model_validate_json(text)
        except ValidationError:
            message = "The model gave no answer that fits `response_format`."
            raise errors.ApiError(502, "no_answer", message) from None
        return Answer(text)


def _offered(request: ChatRequest) -> list[ToolSpec]:
    choice, tools = request.tool_choice, [tool.translated() for tool in request.tools]
    if isinstance(choice, Tool):
        return [tool for tool in tools if tool.name == choice.function.name]
    return [] if choice == "none" else tools
