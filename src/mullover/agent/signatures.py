"""A tool's parameters in the text form: as a line of the prompt, and as a strict schema."""

import json
from collections.abc import Sequence
from typing import Any

from mullover.context.output import STRING, Schema, any_of, bounded, object_of, one_of
from mullover.core.model import ToolSpec
from mullover.models.profile import ModelProfile

_PLAIN_TYPES = ("string", "integer", "number", "boolean")
_MOST_UNIONS = 15  # Anthropic allows 16 in a schema, and the choice of tool is one


def describe(tools: Sequence[ToolSpec], profile: ModelProfile) -> list[str]:
    """Return a line for each tool, with its parameters' descriptions and bounds."""

    def parameter(tool: ToolSpec, name: str, shape: Schema) -> str:
        plain = {k: v for k, v in (_plain(shape) or {}).items() if k not in ("title", "default")}
        kind = plain.pop("type")
        kind = " | ".join(map(json.dumps, plain.pop("enum", ()))) or kind
        notes = [plain.pop("description", ""), *(f"{key} {value}" for key, value in plain.items())]
        about = "; ".join(filter(None, notes))
        optional = "?" * (name not in _required(tool))
        return f"{name}{optional}: {kind} [{about}]".removesuffix(" []")

    def line(tool: ToolSpec) -> str:
        about, shapes = " ".join(tool.description.split()), _shapes(tool)
        signature = json.dumps(tool.parameters)
        if all(map(_plain, shapes.values())):
            signature = ", ".join(parameter(tool, name, shape) for name, shape in shapes.items())
        about = about.partition(". ")[0] if profile.tool_style == "basic" else about
        return f"{tool.name}({signature}): {about}"

    return list(map(line, tools))


def call_schema(tools: Sequence[ToolSpec]) -> Schema:
    """Return the schema of one call. Arguments that strict decoding cannot take are JSON text."""
    calls, unions = [], 0
    for tool in tools:
        closed = _closed(tool)
        needed = sum("anyOf" in field for field in (closed or {}).values())
        arguments = STRING
        if closed is not None and unions + needed <= _MOST_UNIONS:
            arguments, unions = object_of("arguments", closed), unions + needed
        calls.append(object_of("call", {"tool": one_of([tool.name]), "arguments": arguments}))
    return any_of(calls)


def _closed(tool: ToolSpec) -> dict[str, Schema] | None:
    """Return the parameters with null standing for one left out, if all are plain."""
    fields = {}
    for name, shape in _shapes(tool).items():
        if not (plain := _plain(shape)):
            return None
        field = {key: value for key, value in plain.items() if key in ("type", "enum")}
        field = STRING | bounded(maxLength=600) if field == STRING else field
        optional = name not in _required(tool) or "anyOf" in shape
        fields[name] = any_of([field, {"type": "null"}]) if optional else field
    return fields


def _plain(shape: Any) -> Schema | None:
    """Return the schema without its null alternative, if that leaves one simple value."""
    if not isinstance(shape, dict):  # `true` is a schema too
        return None
    kinds = [kind for kind in shape.get("anyOf", [shape]) if kind != {"type": "null"}]
    if len(kinds) != 1 or not isinstance(kinds[0], dict):
        return None
    merged: Schema = {key: value for key, value in shape.items() if key != "anyOf"} | kinds[0]
    return merged if merged.get("type") in _PLAIN_TYPES else None


def _shapes(tool: ToolSpec) -> dict[str, Any]:
    return dict(tool.parameters.get("properties", {}))


def _required(tool: ToolSpec) -> list[str]:
    return list(tool.parameters.get("required", ()))
