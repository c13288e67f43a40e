"""A request's messages, and their translation into mullover's."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, field_validator

from mullover.core.model import Message, ToolCall
from mullover.server.errors import invalid

_GO_ON = "Write your next message. If your last one is unfinished, go on from where it stops."


class _Function(BaseModel):
    name: str
    arguments: str = "{}"


class _Call(BaseModel):
    id: str
    function: _Function

    def translated(self) -> ToolCall:
        name, text = self.function.name, self.function.arguments
        with suppress(ValueError, RecursionError):
            return ToolCall(id=self.id, name=name, arguments=json.loads(text or "{}"))
        return ToolCall(id=self.id, name=name, arguments=text)


class ChatMessage(BaseModel):
    """One message. Other keys are ignored, since clients send back whatever a reply held."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str = ""
    name: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _joined(cls, content: object) -> object:
        if isinstance(content, list):
            return "\n".join(map(_text_of, content))
        return "" if content is None else content

    def translated(self) -> Message:
        text = self.content or self.refusal or ""
        return Message(
            role="system" if self.role == "developer" else self.role,
            content=f"{self.name}: {text}" if text and self.name and self.role == "user" else text,
            tool_calls=tuple(call.translated() for call in self.tool_calls or ()),
            tool_call_id=self.tool_call_id or "",
        )


def _text_of(part: Any) -> str:
    kind = part.get("type") if isinstance(part, dict) else None
    if kind not in ("text", "refusal") or not isinstance(text := part.get(kind), str):
        raise ValueError(
            "Only text is supported, not images, audio or files. "
            'Send parts such as {"type": "text", "text": "..."}'
        )
    return text


class Conversation(NamedTuple):
    system: str
    """The system and developer messages, wherever they stood."""
    turns: list[Message]
    """The last is a user's message or a tool's result, since a model needs one to reply to."""

    @classmethod
    def of(cls, messages: Sequence[ChatMessage]) -> "Conversation":
        every = [m for m in map(ChatMessage.translated, messages) if not _is_blank(m)]
        if not every:
            raise invalid("messages", "The messages have no text. Send at least one that has.")
        if next((m.role for m in every[::-1] if m.role != "system"), "assistant") == "assistant":
            asked = every.pop().content if every[-1].role == "system" else _GO_ON
            every.append(Message(role="user", content=asked))
        system = "\n\n".join(m.content for m in every if m.role == "system")
        return cls(system, list(_with_results_in_order([m for m in every if m.role != "system"])))

    def in_words(self) -> "Conversation":
        """Tell of each tool call and its result in the user's turn. A technique reads only text."""
        turns: list[tuple[Literal["user", "assistant"], list[str]]] = []
        calls: dict[str, ToolCall] = {}
        for turn in self.turns:
            calls |= {call.id: call for call in turn.tool_calls}
            if turn.role == "tool":
                if not turns or turns[-1][0] != "user":
                    turns.append(("user", []))
                turns[-1][1].append(_told(calls[turn.tool_call_id], turn.content))
            elif turn.content.strip():
                turns.append(("user" if turn.role == "user" else "assistant", [turn.content]))
        told = [Message(role=role, content="\n\n".join(texts)) for role, texts in turns]
        return self._replace(turns=told)


def _told(call: ToolCall, result: str) -> str:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    return f"You called the tool {call.name} with {arguments}. It returned:\n{result}"


def _is_blank(message: Message) -> bool:
    return not (message.content.strip() or message.tool_calls or message.role == "tool")


def _with_results_in_order(turns: list[Message]) -> Iterator[Message]:
    """Put each tool's result in the place of its call. Clients send them as they finish."""
    rest = turns[::-1]
    while rest:
        yield (turn := rest.pop())
        results = []
        while rest and rest[-1].role == "tool":
            results.append(rest.pop())
        ids = [call.id for call in turn.tool_calls]
        if turn.role == "tool" or sorted(ids) != sorted(m.tool_call_id for m in results):
            raise invalid(
                "messages",
                "Tool calls and results do not match. After an assistant's `tool_calls`, "
                "send one `tool` message for each, with its `tool_call_id`.",
            )
        place = {id: number for number, id in enumerate(ids)}
        yield from sorted(results, key=lambda result: place[result.tool_call_id])
