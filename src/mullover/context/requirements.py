"""What the caller says beside the problem: the conversation so far, and what an answer must be."""

from collections.abc import Iterator
from typing import Any

from mullover.core.frozen import Frozen
from mullover.core.model import Message

_TYPED = {"type", "$ref", "anyOf", "enum", "const"}


class Requirements(Frozen):
    system: str = ""
    history: tuple[Message, ...] = ()
    output_schema: dict[str, Any] | None = None
    """The JSON schema of `output_type`."""
    has_verifier: bool = False
    retries: int = 0
    """How often each model may correct an answer that code has rejected."""

    @property
    def checks_answer(self) -> bool:
        return self.has_verifier or self.output_schema is not None

    @property
    def strict_schema(self) -> dict[str, Any] | None:
        """The schema, if a provider can enforce it. Strict decoding leaves an open `dict` empty."""
        schema = self.output_schema
        is_closed = schema and "properties" in schema and all(map(_is_closed, _parts(schema)))
        return schema if is_closed else None

    @property
    def size(self) -> int:
        """The characters that these add to every prompt."""
        texts = (self.system, str(self.output_schema or ""), *(m.content for m in self.history))
        return sum(map(len, texts))

    def for_subproblem(self) -> "Requirements":
        return Requirements(system=self.system, history=self.history)


def _parts(schema: Any) -> Iterator[Any]:
    """Yield the schema, and every schema inside it."""
    yield schema
    if isinstance(schema, dict):
        inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        inner += [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]
        for part in inner:
            yield from _parts(part)


def _is_closed(schema: Any) -> bool:
    if not isinstance(schema, dict) or _TYPED.isdisjoint(schema):
        return False
    if schema.get("type") == "object":
        return "properties" in schema and not schema.get("additionalProperties")
    return schema.get("type") != "array" or "items" in schema
