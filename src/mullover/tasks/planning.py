"""A model's plan for a problem, read as a task of its own."""

import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from mullover.core.text import headline
from mullover.runtime import replies, schemas
from mullover.runtime.replies import ParseError
from mullover.tasks import templates
from mullover.tasks.definition import Definition, Step

_MOST_CRITERIA = 4


class PlanSchema:
    """The question, the shape of the reply, and its reading."""

    def __init__(self, task: Definition, *, small: bool) -> None:
        self._task, self._small = task, small
        self._most = 3 if small else 5
        # A small model cannot be trusted to put verdicts in order.
        self.question = task.render("plan", most=self._most, verdicts=not small)

    @property
    def schema(self) -> schemas.Schema:
        word, sentence = (schemas.text(size, small=self._small) for size in (40, 200))
        step = schemas.record("step", {"title": word, "instruction": sentence})
        fields = {
            "steps": schemas.many(step, minItems=1, maxItems=self._most),
            "criteria": schemas.many(word, maxItems=_MOST_CRITERIA),
            "guidance": sentence,
        }
        return schemas.record(
            "plan", fields | ({} if self._small else {"verdicts": schemas.many(word)})
        )

    def read(self, reply: str) -> Definition:
        found, task = replies.json_object(reply, ["steps"]), self._task
        planned = {
            replies.prose(step.get("instruction")): replies.prose(step.get("title"))
            for step in replies.objects(found["steps"])[: self._most]
        }
        steps = [
            Step(
                name=f"step_{number}",
                title=headline(title, 60),
                prompt=templates.literal(f"{prompt} {task.render('concretely')}"),
            )
            for number, (prompt, title) in enumerate(planned.items(), 1)
            if prompt
        ]
        if not steps:
            raise ParseError('Give "steps": a list of objects with "title" and "instruction".')
        last = task.patch_step or task.steps[-1]
        changes: dict[str, Any] = {
            "planned": False,
            "steps": (*steps, last),
            "framing": f"{task.framing} {replies.prose(found.get('guidance'))}".strip(),
        }
        if criteria := _words(found.get("criteria"))[:_MOST_CRITERIA]:
            changes |= {"rubric": dict.fromkeys(criteria, 1), "vetoes": ()}
        if 2 <= len(verdicts := _words(found.get("verdicts"))) <= 7:
            changes |= {"verdicts": {name: n for n, name in enumerate(verdicts, 1)}, "vetoes": ()}
        with suppress(ValidationError):
            return Definition.model_validate(dict(task) | changes)
        raise ParseError("Give the plan in the form asked for.")


def _words(listed: object) -> list[str]:
    """As keys that a judge's reply can carry."""
    words = (
        (re.findall(r"[^\W_]+", replies.prose(item).lower()) for item in listed)
        if isinstance(listed, list)
        else ()
    )
    names = ("_".join(parts[:3])[:40] for parts in words if parts)
    return [name for name in dict.fromkeys(names) if name not in ("reason", "verdict", "score")]
