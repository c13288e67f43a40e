"""The shape of a reply to a step: what to ask for, and how to read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mullover.runtime import replies, schemas
from mullover.runtime.replies import ParseError
from mullover.search.proposers.proofs import Draft, Item, Proof
from mullover.tasks.definition import Step
from mullover.tasks.quantities import is_word_problem

_QUERIES_A_LOOK = 5
_PROSE = {"text": "the thought"}
# In free prose a small model may loop until it is cut off, so it writes a few sentences instead.
_POINTS = {"points": "a list of sentences"}
_RESULT = {"answer": "the number alone"}
_MOST_POINTS = 5
_SMALL_BYTES = 800


@dataclass(frozen=True)
class Look:
    """A request to see more code."""

    queries: list[str]


class OutputSchema:
    def __init__(
        self,
        step: Step,
        proof: Proof,
        count: int,
        problem: str,
        *,
        small: bool,
        plain: bool,
        last: bool,
    ) -> None:
        self._step, self._proof, self._count, self._small = step, proof, count, small
        # Tokens go roughly by bytes, so the same room holds fewer characters of Korean.
        self._room = _SMALL_BYTES * len(problem) // len(problem.encode())
        self.fields = step.fields or (_PROSE if proof.fields or count > 1 else {})
        self._in_points = small and plain and not self.fields
        if self._in_points:
            self.fields = _POINTS | (_RESULT if last and is_word_problem(problem) else {})

    def schema(self, *, may_look: bool) -> schemas.Schema | None:
        if not self.fields:
            return None
        text = schemas.text(self._room // (len(self.fields) + 1), small=self._small)
        parts = dict.fromkeys(self.fields, text) | self._proof.fields
        if self._in_points:
            point = schemas.sentence(self._room // _MOST_POINTS, small=True)
            parts["points"] = schemas.many(point, minItems=1, maxItems=_MOST_POINTS)
            parts |= {name: schemas.NUMBER for name in _RESULT if name in parts}
        if self._count > 1:
            thought = schemas.record("thought", parts)
            parts = {"thoughts": schemas.many(thought, maxItems=self._count)}
        look = {"look_up": schemas.many(schemas.TEXT)} if may_look else {}
        return schemas.record("thoughts" if self._count > 1 else "thought", look | parts)

    def reader(self, *, may_look: bool) -> Callable[[str], list[Draft] | Look]:
        def read(reply: str) -> list[Draft] | Look:
            found = self._object(reply)
            drafts = self._drafts(found)
            asked = found.get("look_up") if may_look else None
            # An answer given together with a request for code was written blind.
            if isinstance(asked, list) and (queries := [str(q) for q in asked if str(q).strip()]):
                return Look(queries[:_QUERIES_A_LOOK])
            if not drafts:
                raise ParseError(f"Fill in the keys {', '.join(self.fields)}.")
            if all(draft.fault for draft in drafts):
                raise ParseError(drafts[0].fault)
            return drafts

        return read

    def _object(self, reply: str) -> dict[str, Any]:
        keys = ["thoughts", "look_up", *self.fields, *self._proof.fields]
        try:
            return replies.json_object(reply, keys) if self.fields else {"text": reply}
        except ParseError:
            if self._proof.fields or reply.lstrip().startswith("{"):
                raise
            # Prose, from a server that knows no schemas.
            return {"thoughts": replies.list_items(reply) if self._count > 1 else [reply]}

    def _drafts(self, found: dict[str, Any]) -> list[Draft]:
        listed = found.get("thoughts")
        first = next(iter(self.fields or _PROSE))
        items = [
            item if isinstance(item, dict) else {first: item}
            for item in (listed if isinstance(listed, list) else [found])
        ]
        texts = ((self._text(item), item) for item in items[: self._count])
        return [self._proof.draft(text, item) for text, item in texts if text or item.get("edits")]

    def _text(self, item: Item) -> str:
        """Each field under its name, unless it is the only one or the step's own."""
        if isinstance(points := item.get("points"), list) and self._in_points:
            lines = [f"- {point}" for point in dict.fromkeys(map(replies.prose, points)) if point]
            answer = replies.prose(item.get("answer"))
            return "\n".join([*lines, f"Answer: {answer}"] if answer else lines)
        parts = {name: replies.prose(item.get(name)) for name in self.fields or _PROSE}
        return "\n".join(
            part
            if len(parts) == 1 or name == self._step.name
            else f"{name.replace('_', ' ').capitalize()}: {part}"
            for name, part in parts.items()
            if part
        )
