"""Steps as filled-in templates. Code drops an invalid one before any judge sees it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from mullover.core.arithmetic import canonical, evaluate, written
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.panel import Seat
from mullover.runtime.replies import Unreadable
from mullover.search.context import Context
from mullover.search.proposers import patches
from mullover.search.proposers.order import Order, Proposer, by_seat
from mullover.tasks.definition import Step
from mullover.tasks.libraries import Library, Template
from mullover.tasks.moves import CONCLUSION, MOVE
from mullover.tools import similarity

_ARITHMETIC = {**schemas.TEXT, "pattern": r"^[0-9(][0-9+*/(). -]{2,60}$"}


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
        for seat, slots in by_seat(
            order.seats(ctx.job, step, len(chosen) or self.generate)
        ).items():
            # One call fills every slot of them all, if the model can keep them apart.
            for call in [[slot] for slot in slots] if seat.abilities.small else [slots]:
                offered = [chosen[slot] for slot in call] if chosen else allowed
                fill = partial(self._fill, order=order, step=step, seat=seat, allowed=allowed)
                proposers.append(partial(fill, offered=offered, count=len(call)))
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
        count: int,
    ) -> list[Thought]:
        parent, path = order.parent, ctx.trail(order.parent).path
        steps, each = [thought.text for thought in path], self.choose != "model"
        question = ctx.prompt("templates", steps=steps, templates=offered, count=count, each=each)
        shapes = [_shape(template, small=seat.abilities.small) for template in offered]
        listed = schemas.many(schemas.either(shapes), minItems=1, maxItems=count)
        schema = schemas.record("steps", {"steps": listed})
        try:
            said = await ctx.ask(parent, question, _read, model=seat, schema=schema, varied=True)
        except Unreadable as why:
            return [patches.dead_end(ctx, parent, step, seat, why)]
        return [
            self._instance(ctx, parent, allowed, item, said.model) for item in said.value[:count]
        ]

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


def _shape(template: Template, *, small: bool) -> schemas.Schema:
    slots = {slot: schemas.text(160, small=small) for slot in template.slots}
    if small and template.calculates:
        slots["expression"] = _ARITHMETIC
    return schemas.record(template.name, {"template": schemas.one_of([template.name]), **slots})


def _read(reply: str) -> list[dict[str, Any]]:
    found = replies.json_object(reply, ["steps", "template"])
    if items := replies.objects(found.get("steps", found)):
        return items
    raise Unreadable('Give "steps": a list of objects, each with "template" and its slots.')


def _fault(ctx: Context, thought: Thought, values: dict[str, str]) -> str | None:
    *earlier, _ = ctx.trail(thought).path
    if empty := next((slot for slot, value in values.items() if not value), None):
        return "its expression has no value" if empty == "result" else f"its {empty} is empty"
    expressions = [t.data["expression"].replace(" ", "") for t in earlier if "expression" in t.data]
    if (
        thought.text in (t.text for t in earlier)
        or values.get("expression", "").replace(" ", "") in expressions
    ):
        return "it repeats an earlier step"
    results = [t.data["result"] for t in earlier if "result" in t.data]
    answer = evaluate(canonical(values.get("answer", "")))
    if (
        results
        and answer is not None
        and all(abs(answer - (evaluate(r) or 0)) >= 1 for r in results)
    ):
        return "its answer was never calculated"
    return None
