"""Tool calls as text: how tools are described to a model, and how its calls are parsed."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from mullover.context import output
from mullover.context.output import STRING, Schema, any_of, bounded, object_of, objects, one_of
from mullover.core.model import ToolSpec
from mullover.models.profile import ModelProfile
from mullover.runtime import replies
from mullover.runtime.replies import ParseError

_PLAIN_TYPES = ("string", "integer", "number", "boolean")
_KEYS = ("action", "tool")
_LINE, _COLON = r"^[^\w\n]*", r"[^\w:]*:"
_WRITTEN_OUT = re.compile(
    rf"{_LINE}Action{_COLON}\W*(\w[\w.-]{{0,200}})(?:\W+Action Input{_COLON}|[^\w(]*\()(.*)",
    re.I | re.M | re.S,
)
_OBSERVATION = re.compile(rf"\n{_LINE}Observation{_COLON}", re.M)
_FINAL = re.compile(rf"{_LINE}Final Answer{_COLON}(.+)", re.I | re.M | re.S)


@dataclass(frozen=True)
class ToolCall:
    tool: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, item: dict[str, Any]) -> Self:
        arguments = item.get("arguments") or {}
        if isinstance(arguments, str):
            arguments = {} if arguments.strip() == "{}" else replies.json_object(arguments)
        if not isinstance(item.get("tool"), str) or not isinstance(arguments, dict):
            raise ParseError('An action is an object with a "tool" and its "arguments".')
        return cls(item["tool"], arguments)

    def __str__(self) -> str:
        return f"{self.tool}({json.dumps(self.arguments, ensure_ascii=False)})"


def parse_call(reply: str) -> tuple[str, ToolCall]:
    """Return the reasoning and the first call. Anything made up after that is ignored."""
    reply = _OBSERVATION.split(reply, maxsplit=1)[0]
    if written := _WRITTEN_OUT.search(reply):
        arguments = written[2] if re.search(r"\w", written[2]) else "{}"
        return reply[: written.start()].strip(), ToolCall.of(
            {"tool": written[1], "arguments": arguments}
        )
    if (final := _FINAL.search(reply)) and not _acts(reply[: final.start()]):
        return reply[: final.start()].strip(), ToolCall("finish", {"answer": final[1].strip()})
    found = replies.json_object(reply, _KEYS)
    (item, *_) = objects(found.get("action")) or [{"tool": found.get("action")} | found]
    return replies.prose(found.get("thought")), ToolCall.of(item)


def _acts(text: str) -> bool:
    """Whether it holds a call in JSON, or is the start of one."""
    with suppress(ParseError):
        return bool(replies.json_object(text, _KEYS))
    return text.lstrip().startswith(("{", "```"))


def call_schema(specs: Sequence[ToolSpec]) -> Schema:
    calls = ({"tool": one_of([s.name]), "arguments": _closed(s.parameters)} for s in specs)
    return any_of([object_of("call", fields) for fields in calls])


def _closed(parameters: Schema) -> Schema:
    """Return the parameters in the form that strict decoding takes, or else as JSON text."""
    fields = {}
    for name, shape in parameters.get("properties", {}).items():
        if not (plain := _plain(shape)):
            return STRING
        plain = STRING | bounded(maxLength=600) if plain == STRING else plain
        optional = name not in parameters.get("required", ()) or "anyOf" in shape
        fields[name] = any_of([plain, {"type": "null"}]) if optional else plain
    return object_of("arguments", fields)


def describe(specs: Sequence[ToolSpec], profile: ModelProfile) -> list[str]:
    """Return a line for each tool."""

    def parameter(spec: ToolSpec, name: str, shape: Schema) -> str:
        plain, optional = _plain(shape) or {}, name not in spec.parameters.get("required", ())
        kind = " | ".join(map(json.dumps, plain["enum"])) if "enum" in plain else plain["type"]
        return f"{name}{'?' * optional}: {kind}"

    def line(spec: ToolSpec) -> str:
        about, shapes = " ".join(spec.description.split()), spec.parameters.get("properties", {})
        signature = json.dumps(spec.parameters)
        if all(map(_plain, shapes.values())):
            signature = ", ".join(parameter(spec, name, shape) for name, shape in shapes.items())
        about = about.partition(". ")[0] if profile.tool_style == "basic" else about
        return f"{spec.name}({signature}): {about}"

    return list(map(line, specs))


def _plain(shape: output.Schema) -> output.Schema | None:
    """Return its type and choices, if it is one simple value or null."""
    kinds = [kind for kind in shape.get("anyOf", [shape]) if kind.get("type") != "null"]
    if len(kinds) != 1 or kinds[0].get("type") not in _PLAIN_TYPES:
        return None
    return {key: value for key, value in kinds[0].items() if key in ("type", "enum")}
