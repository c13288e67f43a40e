"""Requests for the tests of a model adapter."""

import json

import pytest

from mullover.core.errors import ProviderError
from mullover.core.model import Message, ModelRequest, ToolSpec

READ = ToolSpec(
    name="read",
    description="Read a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)


def ask(text="2 + 2?", **options):
    messages = (Message(role="user", content=text),)
    return ModelRequest(**{"messages": messages, "max_tokens": 77, **options})


def next_turn(request, reply, *, shared=False):
    """The request that follows this reply, with a result for each call."""
    said = reply.model_dump_json(include={"thinking", "tool_calls", "provider_state"})
    turns = [Message(role="assistant", content=reply.text, **json.loads(said))]  # as if stored
    turns += [
        Message(role="tool", content=f"Result {number}.", tool_call_id=call.id)
        for number, call in enumerate(reply.tool_calls)
    ] or [Message(role="user", content="Go on.")]
    turns[-1] = turns[-1].model_copy(update={"shared": shared})
    return request.model_copy(update={"messages": (*request.messages, *turns)})


async def raised(attempt):
    with pytest.raises(ProviderError) as error:
        await attempt
    assert "\n" not in str(error.value)
    return error.value
