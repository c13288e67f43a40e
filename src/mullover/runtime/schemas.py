"""JSON schemas for replies, in the closed form that every provider accepts."""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
BOOLEAN: Schema = {"type": "boolean"}


def record(title: str, properties: dict[str, Schema]) -> Schema:
    return {
        "title": title,
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def many(item: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": item, **limits}


def one_of(choices: list[str] | list[int]) -> Schema:
    return {**(TEXT if isinstance(choices[0], str) else INTEGER), "enum": choices}


def either(shapes: list[Schema]) -> Schema:
    return {"anyOf": shapes} if len(shapes) > 1 else shapes[0]


def sentence(characters: int, *, small: bool) -> Schema:
    """A limit on length alone would stop a small model in the middle of its second sentence."""
    pattern = rf'^([^"\\\n.]|[0-9][.][0-9]){{0,{characters}}}[.]?$'
    return {**TEXT, "pattern": pattern} if small else TEXT


def text(characters: int, *, small: bool) -> Schema:
    """A small model, which may ramble until it is cut off, has to end within the limit."""
    return {**TEXT, "maxLength": characters} if small else TEXT
