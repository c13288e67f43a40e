"""Templates for a guided model, which would copy the slots' names, so it writes sentences.

It writes all that are left in one call, since each call reads the problem again.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mullover.context import user
from mullover.context.output import STRING, Schema, any_of, object_of
from mullover.core.model import Message
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.runtime.replies import ParseError
from mullover.tasks.libraries import Library, Template
from mullover.tasks.templates import prompts_beside

_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class Sentences:
    library: Library
    offered: list[Template]
    """For the next step."""
    most: int
    """How many steps it may write."""

    @cached_property
    def _forms(self) -> dict[str, list[Template]]:
        """The templates allowed under each key of the reply."""
        first = [template for template in self.offered if not template.concludes]
        if self.most < 2 or not first:
            return {"first": self.offered}
        later = self.library.later
        then, last = ([t for t in later if t.concludes == ends] for ends in (False, True))
        forms = {"first": first, "then": then, "last": last}
        return {key: templates for key, templates in forms.items() if templates}

    @property
    def schema(self) -> Schema:
        fields = {
            key: any_of([{**STRING, "pattern": f"^{t.pattern}$"} for t in forms])
            for key, forms in self._forms.items()
        }
        if "then" in fields:
            fields["then"] = {"type": "array", "items": fields["then"], "maxItems": self.most - 2}
        return object_of("steps", fields)

    @property
    def _has_example(self) -> bool:
        """Whether the example has a problem, a first step and a last."""
        return self.library.example.strip().count("\n") >= 2

    def example(self) -> list[Message]:
        if not self._has_example:
            return []
        problem, *steps = self.library.example.strip().split("\n")
        reply = _reply(first=steps[0], then=steps[1:-1], last=steps[-1])
        return [user(f"Problem:\n{problem}".strip()), reply]

    def question(self, path: list[Thought]) -> list[Message]:
        """Present earlier steps as its own reply. Shown them in a list, it starts over."""
        if not path and self._has_example and self.most > 1:
            return []
        texts = [thought.text for thought in path]
        earlier = [_reply(first=texts[0], then=texts[1:])] if path else []
        return [*earlier, user(_prompt("sentences", forms=self._forms, begun=bool(path)))]

    def parse(self, reply: str) -> list[dict[str, Any]]:
        """Return the slots of each sentence that has a form, in order."""
        found, items = replies.json_object(reply, ["first"]), []
        for key, forms in self._forms.items():
            written = found.get(key)
            for sentence in written if isinstance(written, list) else [written]:
                fits = ((t.name, t.read(replies.prose(sentence))) for t in forms)
                items += [slots | {"template": name} for name, slots in fits if slots][:1]
        if not items:
            raise ParseError("Write each step in one of the forms given.")
        return items[: self.most]


def _reply(**steps: object) -> Message:
    return Message(role="assistant", content=json.dumps(steps, ensure_ascii=False))
