"""A request as the system prompt and the single message that a launch takes."""

import json

from mullover.core.model import Message, ModelRequest
from mullover.models.agents.monitor import SERVER
from mullover.models.turns import turns

_SYSTEM = "Answer the request."
_EXPLORE = "The project is in your working folder. Read what you need there; you cannot change it."
# Codex allows its newest models one call in a response.
_TOOLS = (
    f"Work only with the tools of the MCP server {SERVER}. Your own folder is empty, and its "
    "permissions do not apply to them. The server has no resources. If you can make only one "
    "call at a time, set `more` on each edit of a change but the last."
)


def system_prompt(request: ModelRequest) -> str:
    given = "\n\n".join(t.content for t in turns(request.messages) if t.role == "system")
    notes = [_EXPLORE] * bool(request.folder) + [_TOOLS] * bool(request.tools)
    return "\n\n".join([given or _SYSTEM, *notes])


def user_prompt(request: ModelRequest) -> str:
    """Return the conversation so far, with the earlier turns quoted."""
    names = {call.id: call.name for message in request.messages for call in message.tool_calls}

    def as_text(message: Message) -> Message:
        if message.role == "tool":
            name = names.get(message.tool_call_id, "The tool")
            return Message(role="user", content=f"{name} returned:\n{message.content}")
        calls = [
            f"(You called {call.name} with {json.dumps(call.arguments, ensure_ascii=False)})"
            for call in message.tool_calls
        ]
        return Message(
            role=message.role, content="\n".join(filter(None, [message.content, *calls]))
        )

    return "\n\n".join(
        f"You replied:\n{turn.content}" if turn.role == "assistant" else turn.content
        for turn in turns(map(as_text, request.messages))
        if turn.role != "system"
    )
