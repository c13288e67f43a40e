"""Steps as filled-in templates. Code drops an invalid one before any judge sees it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from mullover.core.arithmetic import canonical, evaluate, mistakes, numbers, written
from mullover.core.model import Message
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.panel import Seat
from mullover.runtime.replies import Unreadable
from mullover.search.context import Context, user
from mullover.search.proposers import patches
from mullover.search.proposers.order import Order, Proposer, by_seat
from mullover.tasks.definition import Step
from mullover.tasks.libraries import Library, Template
from mullover.tasks.moves import CONCLUSION, MOVE
from mullover.tools import similarity

Reader = Callable[[str], list[dict[str, Any]]]


@dataclass(frozen=True)
class Templates:
    library: Library
    generate: int
    choose: str
    """By the `model`, by `embedding` or at `random`."""

    async def __call__(self, ctx: Context, order: Order, step: Step) -> list[Proposer]:
        allowed = self.library.after(order.parent.action, order.levels_left)
        chosen = [] if self.choose == "model" else await self._chosen(ctx, order, allowed)
        proposers: list[Proposer] = []
        seats = order.seats(ctx.job, step, len(chosen) or self.generate)
        for seat, slots in by_seat(seats).items():
            # One call fills every slot of them all, if the model can keep them apart.
            for call in [[slot] for slot in slots] if seat.abilities.small else [slots]:
                offered = [chosen[slot] for slot in call] if chosen else allowed
                fill = partial(self._fill, order=order, step=step, seat=seat, allowed=allowed)
                proposers.append(partial(fill, offered=offered, slots=call))
        return proposers if order.model is None else proposers[:1]

    async def _chosen(self, ctx: Context, order: Order, allowed: list[Template]) -> list[Template]:
        used = {thought.action for thought in order.tried}
        fresh = [template for template in allowed if template.name not in used] or allowed
        if self.choose == "random":
            return ctx.random().sample(fresh, min(self.generate, len(fresh)))
        problem, path = ctx.trail(order.parent)
        state = "\n".join([problem, *(thought.text for thought in path[-1:])])
        nearest = await similarity.rank(ctx, state, [f"{t.name} {t.text}" for t in fresh])
        return [fresh[index] for index in nearest[: self.generate]]

    async def _fill(
        self,
        ctx: Context,
        order: Order,
        step: Step,
        seat: Seat,
        offered: list[Template],
        allowed: list[Template],
        slots: list[int],
    ) -> list[Thought]:
        parent, path = order.parent, ctx.trail(order.parent).path
        small, count = seat.abilities.small, len(slots)
        varied = bool(slots[0] or order.tried)
        facts = {"templates": offered, "unused": _unused(*ctx.trail(parent))}
        if small:
            question = self._conversation(ctx, path, ctx.prompt("sentence", **facts))
        else:
            steps, each = [thought.text for thought in path], self.choose != "model"
            question = [user(ctx.prompt("templates", steps=steps, count=count, each=each, **facts))]
        read, schema = _as_sentence(offered) if small else _as_slots(offered, count)
        try:
            said = await ctx.ask(parent, question, read, model=seat, schema=schema, varied=varied)
        except Unreadable as why:
            return [patches.dead_end(ctx, parent, step, seat, why)]
        items = said.value[:count]
        made = [self._instance(ctx, parent, allowed, item, said.model) for item in items]
        endings = [template for template in allowed if template.concludes]
        if endings and endings != offered and all(_repeats(ctx, thought) for thought in made):
            # A model with nothing new to say is done, though a small one never says so.
            made += await self._fill(ctx, order, step, seat, endings, allowed, slots[:1])
        return made

    def _conversation(self, ctx: Context, path: list[Thought], question: str) -> list[Message]:
        """The steps as its own earlier replies. Shown them in a list, a small model starts over."""
        turns = [user(ctx.prompt("sentences", example=self.library.example.strip()))]
        for thought in path:
            reply = json.dumps({"step": thought.text}, ensure_ascii=False)
            turns += [Message(role="assistant", content=reply), user(ctx.prompt("go_on"))]
        return [*turns, user(question)]

    def _instance(
        self,
        ctx: Context,
        parent: Thought,
        allowed: list[Template],
        item: dict[str, Any],
        model: str,
    ) -> Thought:
        name = replies.prose(item.get("template"))
        template = next((t for t in self.library.templates if t.name == name), None)
        if not template:
            thought = ctx.add(parent, MOVE, replies.prose(item), model=model)
            return ctx.assess(thought, 0, "check", f"there is no template {name!r}")
        values = {slot: replies.prose(item.get(slot)).removesuffix(".") for slot in template.slots}
        if template.calculates:
            values["expression"] = values["expression"].partition("=")[0].strip()
            value = evaluate(values["expression"])
            values["result"] = "" if value is None else written(value)
        text = template.filled(values)
        data = {key: values[key] for key in ("answer", "expression", "result") if key in values}
        kind = CONCLUSION if template.concludes else MOVE
        thought = ctx.add(parent, kind, text, model=model, action=name, data=data)
        fault = "it may not come here" if template not in allowed else _fault(ctx, thought, values)
        return ctx.assess(thought, 0, "check", fault) if fault else thought


def _as_slots(offered: list[Template], count: int) -> tuple[Reader, schemas.Schema]:
    def shape(template: Template) -> schemas.Schema:
        slots = dict.fromkeys(template.slots, schemas.TEXT)
        return schemas.record(template.name, {"template": schemas.one_of([template.name]), **slots})

    def read(reply: str) -> list[dict[str, Any]]:
        found = replies.json_object(reply, ["steps", "template"])
        if items := replies.objects(found.get("steps", found)):
            return items
        raise Unreadable('Give "steps": a list of objects, each with "template" and its slots.')

    listed = schemas.many(schemas.either(list(map(shape, offered))), minItems=1, maxItems=count)
    return read, schemas.record("steps", {"steps": listed})


def _as_sentence(offered: list[Template]) -> tuple[Reader, schemas.Schema]:
    """Asked for slots, a small model copies their names. It can write a sentence of a set form."""

    def read(reply: str) -> list[dict[str, Any]]:
        sentence = replies.prose(replies.json_object(reply, ["step"])["step"])
        for template in offered:
            if match := re.fullmatch(template.pattern, sentence):
                slots = zip(template.slots, match.groups(), strict=False)
                return [dict(slots, template=template.name)]
        raise Unreadable("Write the step in one of the forms given.")

    forms = [{**schemas.TEXT, "pattern": f"^{template.pattern}$"} for template in offered]
    return read, schemas.record("step", {"step": schemas.either(forms)})


def _fault(ctx: Context, thought: Thought, values: dict[str, str]) -> str | None:
    if empty := next((slot for slot, value in values.items() if not value), None):
        return "its expression has no value" if empty == "result" else f"its {empty} is empty"
    if _repeats(ctx, thought):
        return "it repeats an earlier step"
    if wrong := mistakes(thought.text):
        return wrong[0].correction
    path = ctx.trail(thought).path
    results = [evaluate(t.data["result"]) or 0 for t in path if "result" in t.data]
    answer = evaluate(canonical(values.get("answer", "")).partition(" ")[0])
    if results and answer is not None and all(abs(answer - result) >= 1 for result in results):
        return "its answer was never calculated"
    return None


def _repeats(ctx: Context, thought: Thought) -> bool:
    def gist(step: Thought) -> str:
        return str(step.data.get("expression", step.text)).replace(" ", "")

    return gist(thought) in map(gist, ctx.trail(thought).path[:-1])


def _unused(problem: str, path: list[Thought]) -> list[str]:
    """Once calculating has begun, the problem's numbers that it has not touched."""
    used = [n for thought in path for n in numbers(thought.data.get("expression", ""))]
    return [number for number in dict.fromkeys(numbers(problem)) if used and number not in used]
