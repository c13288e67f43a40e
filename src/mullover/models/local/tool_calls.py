"""Tools as SmolLM3 and Qwen know them: JSON between tags, in the text of a turn.

The server's templates are not used for this. SmolLM3's drops an assistant's calls, and any of
them would read a tool's description for special tokens.
"""

import json
from collections.abc import Sequence
from typing import Any

from mullover.core.model import ToolCall, ToolSpec
from mullover.models.local.markup import CALL, END_CALL, Markup

# These models were trained on these words.
_BEFORE_TOOLS = Markup(
    "### Tools\n\nYou may call one or more functions to assist with the user query.\n"
    "You are provided with function signatures within <tools></tools> XML tags:\n\n<tools>\n"
)
_AFTER_TOOLS = Markup(
    "</tools>\n\nFor each function call, return a json object with function name and arguments "
    f"within {CALL}{END_CALL} XML tags:\n{CALL}\n"
    f'{{"name": <function-name>, "arguments": <args-json-object>}}\n{END_CALL}'
)
OPENING, CLOSING = Markup(f"{CALL}\n"), Markup(f"\n{END_CALL}")
_DEEPEST = 8  # which also ends a recursive schema
_LARGEST_BOUND = 1000


def describe(tools: Sequence[ToolSpec]) -> list[str]:
    lines = (json.dumps(tool.model_dump(), ensure_ascii=False) + "\n" for tool in tools)
    return [_BEFORE_TOOLS, *lines, _AFTER_TOOLS]


def openings(tools: Sequence[ToolSpec]) -> tuple[str, ...]:
    """The ways in which a call begins. SmolLM3 often forgets the tag, or writes another."""
    return (CALL, *(json.dumps({"name": tool.name})[:-1] for tool in tools)) if tools else ()


def write_call(call: ToolCall) -> list[str]:
    text = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
    return [OPENING, text, CLOSING]


def write_result(text: str) -> list[str]:
    return [Markup("<tool_response>\n"), text, Markup("\n</tool_response>")]


def call_schema(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    """Return the schema of a call to one of the tools."""

    def call(tool: ToolSpec) -> dict[str, Any]:
        arguments = {"type": "object", **_simplified(tool.parameters, tool.parameters)}
        fields = {"name": {"const": tool.name}, "arguments": arguments}
        return {"properties": fields, "required": list(fields), "additionalProperties": False}

    return {"anyOf": [{"type": "object", **call(tool)} for tool in tools]}


def _simplified(schema: object, root: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Keep what a grammar can always express. Given more, the server may use no grammar at all."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return {}

    def inner(part: object) -> dict[str, Any]:
        return _simplified(part, root, depth + 1)

    if isinstance(reference := schema.get("$ref"), str):
        definitions = root.get("$defs") or root.get("definitions") or {}
        return inner(definitions.get(reference.rpartition("/")[2]))
    kept = {key: schema[key] for key in ("type", "enum", "const", "required") if key in schema}
    for key in ("minItems", "maxItems", "maxLength"):
        if isinstance(schema.get(key), int) and schema[key] <= _LARGEST_BOUND:
            kept[key] = schema[key]
    if "items" in schema:
        kept["items"] = inner(schema["items"])
    if properties := schema.get("properties"):
        kept["properties"] = {name: inner(part) for name, part in properties.items()}
        # Left open, a small model makes up arguments until it is cut off.
        kept["additionalProperties"] = bool(schema.get("additionalProperties"))
    elif choices := schema.get("anyOf") or schema.get("oneOf"):
        kept["anyOf"] = list(map(inner, choices))
    elif "properties" in schema and schema.get("additionalProperties") is False:
        kept |= {"properties": {}, "additionalProperties": False}
    return kept


def read_call(text: str, id: str) -> ToolCall:
    """Parse what was written between the tags. What is no call is kept, for the model to see."""
    try:
        match json.loads(text, strict=False):
            case {"name": str(name), "arguments": dict(arguments)}:
                return ToolCall(name=name, arguments=arguments, id=id)
    except (ValueError, RecursionError):
        pass
    return ToolCall(name="unknown", arguments=text, id=id)
