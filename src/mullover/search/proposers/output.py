"""The shape of a reply to a step: what to ask for, and how to parse it."""

from dataclasses import dataclass
from typing import Any

from mullover.context.output import STRING, Reply, Schema, bounded, object_of, sentence
from mullover.runtime import replies
from mullover.runtime.replies import ParseError
from mullover.tasks.definition import Step

Item = dict[str, Any]

_PROSE = {"text": "the thought"}
_POINTS = {"points": "a list of sentences"}
_NUMBER = {"answer": "the number alone"}
_MOST_POINTS = 5
_BOUNDED_BYTES = 800


@dataclass(frozen=True)
class OutputSchema:
    step: Step
    proof: type[Reply]
    """The keys that a thought must come with, beyond its step's own fields."""
    count: int
    problem: str
    bounded_prose: bool
    """Ask for prose as a few sentences, from a model that would go on until it is cut off."""
    numeric: bool
    """Those sentences end in a number."""

    @property
    def _in_points(self) -> bool:
        needs_keys = self.step.fields or self.proof.model_fields or self.count > 1
        return self.bounded_prose and not needs_keys

    @property
    def fields(self) -> dict[str, str]:
        """The keys that make up the thought's text, with their meanings. Empty for plain prose."""
        if self._in_points:
            return _POINTS | (_NUMBER if self.numeric else {})
        return self.step.fields or (_PROSE if self.proof.model_fields or self.count > 1 else {})

    @property
    def schema(self) -> Schema | None:
        if not self.fields:
            return None
        # Tokens go roughly by bytes, so the same limit holds fewer characters of Korean.
        size = _BOUNDED_BYTES * len(self.problem) // len(self.problem.encode())
        text = STRING | bounded(maxLength=size // (len(self.fields) + 1))
        parts = dict.fromkeys(self.fields, text) | self.proof.shape()["properties"]
        if self._in_points:
            point = STRING | sentence(size // _MOST_POINTS)
            limits = {"minItems": 1, "maxItems": _MOST_POINTS}
            parts["points"] = {"type": "array", "items": point, **limits}
            parts |= {"answer": {"type": "number"}} if self.numeric else {}
        if self.count == 1:
            return object_of("thought", parts)
        listed = {"type": "array", "items": object_of("thought", parts), "maxItems": self.count}
        return object_of("thoughts", {"thoughts": listed})

    def _object(self, reply: str) -> Item:
        keys = ["thoughts", *self.fields, *self.proof.model_fields]
        try:
            return replies.json_object(reply, keys) if self.fields else {"text": reply}
        except ParseError:
            if self.proof.model_fields or reply.lstrip().startswith("{"):
                raise
            # Prose, from a server that knows no schemas.
            return {"thoughts": replies.list_items(reply) if self.count > 1 else [reply]}

    def thoughts(self, reply: str) -> list[tuple[str, Item]]:
        """Return the text and the keys of each thought in a reply."""
        parsed = self._object(reply)
        listed, first = parsed.get("thoughts"), next(iter(self.fields or _PROSE))
        items = listed[: self.count] if isinstance(listed, list) else [parsed]
        objects = (item if isinstance(item, dict) else {first: item} for item in items)
        return [(self._text(item), item) for item in objects]

    def _text(self, item: Item) -> str:
        """Write each field under its name, unless it is the only one or is named for the step."""
        if isinstance(points := item.get("points"), list) and self._in_points:
            lines = [f"- {point}" for point in dict.fromkeys(map(replies.prose, points)) if point]
            answer = replies.prose(item.get("answer"))
            return "\n".join([*lines, f"Answer: {answer}"] if answer else lines)
        parts = {name: replies.prose(item.get(name)) for name in self.fields or _PROSE}
        return "\n".join(
            part
            if len(parts) == 1 or name == self.step.name
            else f"{name.replace('_', ' ').capitalize()}: {part}"
            for name, part in parts.items()
            if part
        )
