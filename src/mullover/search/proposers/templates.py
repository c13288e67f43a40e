"""Steps as filled-in templates. Code drops an invalid one before any judge sees it."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from mullover.context import Context
from mullover.core.arithmetic import canonical, evaluate, mistakes, numbers, written
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers import patches
from mullover.search.proposers.order import ExpansionRequest, Proposer, by_seat
from mullover.search.proposers.sentences import Sentences
from mullover.tasks.definition import Step
from mullover.tasks.libraries import Library, Template
from mullover.tasks.moves import CONCLUSION, MOVE
from mullover.tools import similarity


@dataclass(frozen=True)
class Templates:
    library: Library
    generate: int
    choose: str
    """By the `model`, by `embedding` or at `random`."""

    async def __call__(self, ctx: Context, order: ExpansionRequest, step: Step) -> list[Proposer]:
        allowed = self._allowed(ctx, order)
        chosen = [] if self.choose == "model" else await self._chosen(ctx, order, allowed)
        proposers: list[Proposer] = []
        seats = order.seats(ctx.job, step, len(chosen) or self.generate)
        for seat, slots in by_seat(seats).items():
            # One call fills every slot of them all, if the model can keep them apart.
            for call in [[slot] for slot in slots] if seat.abilities.small else [slots]:
                offered = [chosen[slot] for slot in call] if chosen else allowed
                fill = partial(self._fill, order=order, step=step, seat=seat)
                proposers.append(partial(fill, offered=offered, slots=call))
        return proposers if order.model is None else proposers[:1]

    async def _chosen(
        self, ctx: Context, order: ExpansionRequest, allowed: list[Template]
    ) -> list[Template]:
        used = {thought.action for thought in order.tried}
        fresh = [template for template in allowed if template.name not in used] or allowed
        if self.choose == "random":
            return ctx.random().sample(fresh, min(self.generate, len(fresh)))
        problem, path = ctx.trajectory(order.parent)
        state = "\n".join([problem, *(thought.text for thought in path[-1:])])
        nearest = await similarity.rank(ctx, state, [f"{t.name} {t.text}" for t in fresh])
        return [fresh[index] for index in nearest[: self.generate]]

    async def _fill(
        self,
        ctx: Context,
        order: ExpansionRequest,
        step: Step,
        seat: ModelRef,
        offered: list[Template],
        slots: list[int],
    ) -> list[Thought]:
        if seat.abilities.small:
            made = await self._in_sentences(ctx, order, step, seat, offered, slots[0])
        else:
            made = await self._in_slots(ctx, order, step, seat, offered, slots)
        endings = [template for template in self._allowed(ctx, order) if template.concludes]
        if endings and endings != offered and all(_repeats(ctx, thought) for thought in made):
            # A model with nothing new to say is done, though it may never say so.
            made += await self._fill(ctx, order, step, seat, endings, slots[:1])
        return made

    async def _in_slots(
        self,
        ctx: Context,
        order: ExpansionRequest,
        step: Step,
        seat: ModelRef,
        offered: list[Template],
        slots: list[int],
    ) -> list[Thought]:
        """Alternatives for the next step."""
        trajectory, count = ctx.trajectory(order.parent), len(slots)
        question = ctx.prompt(
            "templates",
            steps=[thought.text for thought in trajectory.path],
            count=count,
            each=self.choose != "model",
            templates=offered,
            unused=_unused(*trajectory),
        )
        how = {"model": seat, "schema": _schema(offered, count), "varied": bool(order.tried)}
        try:
            said = await ctx.ask(order.parent, question, _read_slots, **how)
        except ParseError as why:
            return [patches.dead_end(ctx, order.parent, step, seat, why)]
        items = said.value[:count]
        return [self._instance(ctx, order, order.parent, item, said.model) for item in items]

    async def _in_sentences(
        self,
        ctx: Context,
        order: ExpansionRequest,
        step: Step,
        seat: ModelRef,
        offered: list[Template],
        slot: int,
    ) -> list[Thought]:
        """The end of a run of steps, from which the invalid ones are dropped."""
        tip, (problem, path) = order.parent, ctx.trajectory(order.parent)
        most = _steps_left(ctx, order, tip) if self.choose == "model" else 1
        # Its last run of steps fell short of the end, and left free it would write the same again.
        form = Sentences(self.library, self.library.onward(offered) if path else offered, most)
        how = {"model": seat, "schema": form.schema, "varied": bool(slot or order.tried)}
        try:
            question, example = form.question(ctx, path), form.example(ctx)
            said = await ctx.ask(tip, question, form.read, example=example, **how)
        except ParseError as why:
            return [patches.dead_end(ctx, tip, step, seat, why)]
        corrected: dict[str, str] = {}
        for item in said.value:
            thought = self._instance(ctx, order, tip, _carried(item, corrected), said.model)
            tip = tip if thought.score == 0 else thought
            # It has gone on from its own result, so the true one takes that one's place.
            if thought.data.get("result") and canonical(item["result"]) not in numbers(problem):
                corrected[item["result"]] = thought.data["result"]
        return [thought if tip is order.parent else tip]

    def _allowed(
        self, ctx: Context, order: ExpansionRequest, after: Thought | None = None
    ) -> list[Template]:
        after = after or order.parent
        return self.library.after(after.action, _steps_left(ctx, order, after))

    def _instance(
        self,
        ctx: Context,
        order: ExpansionRequest,
        parent: Thought,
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
        in_order = template in self._allowed(ctx, order, parent)
        fault = _fault(ctx, thought, values) if in_order else "it may not come here"
        return ctx.assess(thought, 0, "check", fault) if fault else thought


def _steps_left(ctx: Context, order: ExpansionRequest, after: Thought) -> int:
    """One level of the search may hold several steps, and it is steps that are limited."""
    return order.depth - 1 + order.levels_left - len(ctx.trajectory(after).path)


def _schema(offered: list[Template], count: int) -> schemas.Schema:
    def shape(template: Template) -> schemas.Schema:
        slots = dict.fromkeys(template.slots, schemas.TEXT)
        return schemas.record(template.name, {"template": schemas.one_of([template.name]), **slots})

    listed = schemas.many(schemas.either(list(map(shape, offered))), minItems=1, maxItems=count)
    return schemas.record("steps", {"steps": listed})


def _read_slots(reply: str) -> list[dict[str, Any]]:
    found = replies.json_object(reply, ["steps", "template"])
    if items := replies.objects(found.get("steps", found)):
        return items
    raise ParseError('Give "steps": a list of objects, each with "template" and its slots.')


def _carried(item: dict[str, Any], corrected: dict[str, str]) -> dict[str, Any]:
    def put_right(text: str) -> str:
        return re.sub(r"\d+(?:,\d{3})*(?:\.\d+)?", lambda n: corrected.get(n[0], n[0]), text)

    return item | {slot: put_right(item[slot]) for slot in ("expression", "answer") if slot in item}


def _fault(ctx: Context, thought: Thought, values: dict[str, str]) -> str | None:
    if empty := next((slot for slot, value in values.items() if not value), None):
        return "its expression has no value" if empty == "result" else f"its {empty} is empty"
    if _repeats(ctx, thought):
        return "it repeats an earlier step"
    if wrong := mistakes(thought.text):
        return wrong[0].correction
    path = ctx.trajectory(thought).path
    results = [evaluate(t.data["result"]) or 0 for t in path if "result" in t.data]
    answer = evaluate(canonical(values.get("answer", "")).partition(" ")[0])
    if results and answer is not None and all(abs(answer - result) >= 1 for result in results):
        return "its answer was never calculated"
    return None


def _repeats(ctx: Context, thought: Thought) -> bool:
    def gist(step: Thought) -> str:
        return str(step.data.get("expression", step.text)).replace(" ", "")

    return gist(thought) in map(gist, ctx.trajectory(thought).path[:-1])


def _unused(problem: str, path: list[Thought]) -> list[str]:
    """Once calculating has begun, the problem's numbers that it has not touched."""
    used = [n for thought in path for n in numbers(thought.data.get("expression", ""))]
    return [number for number in dict.fromkeys(numbers(problem)) if used and number not in used]
