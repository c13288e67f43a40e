"""Tool calls as JSON in the reply's text, for a model or a server without native ones."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mullover.agent.protocol import Move, Output
from mullover.agent.signatures import call_schema, describe
from mullover.context import user
from mullover.context.context import AskOptions
from mullover.context.output import STRING, Schema, object_of, objects, sentence
from mullover.core.model import Message, ToolCall, ToolSpec
from mullover.models.profile import ModelProfile
from mullover.runtime import replies
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside

_AT_ONCE = 5
_KEYS = ("actions", "action", "tool")
_LINE, _COLON = r"^[^\w\n]*", r"[^\w:]*:"
# Models that ignore the schema fall back on the format of the ReAct paper.
_ACTION = re.compile(
    rf"{_LINE}Action{_COLON}\W*(\w[\w.-]{{0,200}})(?:\W+Action Input{_COLON}|[^\w(]*\()(.*)",
    re.I | re.M | re.S,
)
_OBSERVATION = re.compile(rf"\n{_LINE}Observation{_COLON}", re.M)
_FINAL = re.compile(rf"{_LINE}Final Answer{_COLON}(.+)", re.I | re.M | re.S)
_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class TextCalls:
    """A prose answer is a call to `finish`. A structured one is an object with no actions."""

    tools: Sequence[ToolSpec]
    output: Output[Any]
    profile: ModelProfile
    allowed: Collection[str]
    """The tools for this turn. All are described, so that the prompt's start never changes."""

    def request(self, messages: Sequence[Message]) -> tuple[list[Message], AskOptions]:
        brief = _prompt(
            "tools",
            tools=describe([*self.tools, *self._finish], self.profile),
            most=self._most_calls,
            structured=bool(self.output.schema),
            thought=not self.profile.thinks,
        )
        turns = [self._as_text(message) for message in messages]
        return [user(brief), *turns] if self.tools else turns, AskOptions(schema=self._schema)

    def parse(self, message: Message) -> Move:
        if self.output.schema:
            found = _object(message.content, ["actions", *self.output.schema["properties"]])
            calls = _calls(found.get("actions"))[: self._most_calls] if self.allowed else []
            return Move("", calls, message.content)
        if not self.allowed and not message.content.lstrip().startswith("{"):
            return Move("", answer=message.content)
        text, calls = parse_calls(message.content)
        if any(call.name != self.output.tool for call in calls):
            return Move(text, calls[: self._most_calls])
        given = calls[0].arguments
        if not (answer := replies.prose(given.get("answer") if isinstance(given, dict) else "")):
            raise ParseError('To finish, give the "answer" among the arguments.')
        return Move(text, answer=answer)

    @property
    def _most_calls(self) -> int:
        return _AT_ONCE if self.profile.tool_style == "full" else 1

    @property
    def _finish(self) -> list[ToolSpec]:
        about = "Give the final answer, in the language of the problem."
        parameters = object_of("finish", {"answer": STRING})
        finish = ToolSpec(name=self.output.tool, description=about, parameters=parameters)
        return [] if self.output.schema else [finish]

    @property
    def _schema(self) -> Schema | None:
        answer, tools = self.output.schema, [t for t in self.tools if t.name in self.allowed]
        if not tools and (answer or self.profile.tool_style == "full"):
            return answer
        tools += self._finish
        actions = {"type": "array", "items": call_schema(tools), "maxItems": self._most_calls}
        if answer:
            return object_of(answer["title"], {"actions": actions} | answer["properties"])
        # A provider may refuse a schema that asks a thinking model for its reasoning.
        thought = {} if self.profile.thinks else {"thought": STRING | sentence(200)}
        return object_of("step", thought | {"actions": actions | {"minItems": 1}})

    def _as_text(self, message: Message) -> Message:
        if message.role == "tool":
            shown = _prompt("observation", result=message.content, last=message.shared)
            return Message(role="user", content=shown, shared=message.shared)
        if message.tool_calls:  # made before the fallback to this form
            actions = [{"tool": c.name, "arguments": c.arguments} for c in message.tool_calls]
            written = json.dumps({"actions": actions}, ensure_ascii=False)
            return Message(role="assistant", content=written)
        if message.role == "assistant":
            return message.model_copy(update={"content": _before_observation(message.content)})
        return message


def parse_calls(reply: str) -> tuple[str, list[ToolCall]]:
    """Return the reasoning and at least one call. A result that the model made up is ignored."""
    reply = _before_observation(reply)
    if written := _ACTION.search(reply):
        arguments = written[2] if re.search(r"\w", written[2]) else "{}"
        call = {"tool": written[1], "arguments": arguments}
        return reply[: written.start()].strip(), _calls(call)
    if (final := _FINAL.search(reply)) and not _has_call(reply[: final.start()]):
        finish = ToolCall(name="finish", arguments={"answer": final[1].strip()})
        return reply[: final.start()].strip(), [finish]
    found = replies.json_object(reply, _KEYS)
    listed = found.get("actions") or found.get("action")
    return replies.prose(found.get("thought")), _calls(objects(listed) or {"tool": listed} | found)


def _before_observation(reply: str) -> str:
    return _OBSERVATION.split(reply, maxsplit=1)[0]


def _has_call(text: str) -> bool:
    return bool(_object(text, _KEYS)) or text.lstrip().startswith(("{", "```"))


def _object(text: str, keys: Collection[str]) -> dict[str, Any]:
    with suppress(ParseError):
        return replies.json_object(text, keys)
    return {}


def _calls(listed: object) -> list[ToolCall]:
    calls = []
    for item in objects(listed):
        name, arguments = item.get("tool"), item.get("arguments") or {}
        if isinstance(arguments, str):
            arguments = {} if arguments.strip() == "{}" else replies.json_object(arguments)
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise ParseError('An action is an object with a "tool" and its "arguments".')
        calls.append(ToolCall(name=name, arguments=arguments))
    return calls
