"""Steps as filled-in templates. Code drops an invalid one before any judge sees it."""

import asyncio
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from mullover.context import Context
from mullover.context.context import AskOptions
from mullover.context.output import STRING, Schema, any_of, object_of, objects, one_of
from mullover.core.thought import Thought
from mullover.domains.math.arithmetic import (
    canonical,
    evaluate,
    mistakes,
    numbers,
    value_of,
    written,
)
from mullover.domains.math.word_problems import is_word_problem
from mullover.localization import similarity
from mullover.runtime import replies
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers.request import ExpansionRequest, Proposer, by_author, dead_end
from mullover.tasks import libraries
from mullover.tasks.definition import Step
from mullover.tasks.libraries import Library, Template
from mullover.tasks.moves import CONCLUSION, MOVE
from mullover.tasks.templates import prompts_beside
from mullover.techniques.tree.sentences import Sentences

_prompt = prompts_beside(__file__)


def library_for(problem: str) -> Library:
    """Return the built-in library with the most keywords in the problem, or else `reasoning`."""
    # Many a plan has numbers in it, so alone they count for less than a keyword.
    is_sum = is_word_problem(problem) or re.search(r"[=+*^] ?\d", problem)
    numeric = 1.5 if is_sum else 0.75 * (len(numbers(problem)) > 1)
    leanings = {"maths": numeric, "reasoning": 0.5}

    def fit(library: Library) -> float:
        signs = sum(
            bool(re.search(rf"(?<![a-z]){re.escape(s)}", problem, re.I)) for s in library.signs
        )
        return signs + leanings.get(library.name, 0)

    return max(map(libraries.load, libraries.names()), key=fit)


@dataclass(frozen=True)
class Templates:
    library: Library
    generate: int
    choose: str
    """By the `model`, by `embedding` or at `random`."""

    async def __call__(self, ctx: Context, request: ExpansionRequest, step: Step) -> list[Proposer]:
        allowed = self._allowed(ctx, request)
        chosen = [] if self.choose == "model" else await self._chosen(ctx, request, allowed)
        proposers: list[Proposer] = []
        authors = request.authors(ctx.job, step, len(chosen) or self.generate)
        for model, positions in by_author(authors).items():
            # One call fills every slot of them all, if the model can keep them apart.
            for call in [[n] for n in positions] if model.profile.is_guided else [positions]:
                offered = [chosen[n] for n in call] if chosen else allowed
                fill = partial(self._fill, request=request, step=step, model=model)
                proposers.append(partial(fill, offered=offered, positions=call))
        return proposers if request.model is None else proposers[:1]

    async def _chosen(
        self, ctx: Context, request: ExpansionRequest, allowed: list[Template]
    ) -> list[Template]:
        used = {thought.action for thought in request.tried}
        fresh = [template for template in allowed if template.name not in used] or allowed
        if self.choose == "random":
            return ctx.random().sample(fresh, min(self.generate, len(fresh)))
        problem, path = ctx.trajectory(request.parent)
        state = "\n".join([problem, *(thought.text for thought in path[-1:])])
        texts = [f"{template.name} {template.text}" for template in fresh]
        perform = partial(asyncio.to_thread, similarity.nearest, state, texts)
        nearest, fallback = await ctx.call("rank", [state, texts], perform, tuple[list[int], str])
        if fallback:
            ctx.warn(fallback)
        return [fresh[index] for index in nearest[: self.generate]]

    async def _fill(
        self,
        ctx: Context,
        request: ExpansionRequest,
        step: Step,
        model: ModelRef,
        offered: list[Template],
        positions: list[int],
    ) -> list[Thought]:
        if model.profile.is_guided:
            made = await self._in_sentences(ctx, request, step, model, offered, positions[0])
        else:
            made = await self._in_slots(ctx, request, step, model, offered, len(positions))
        endings = [template for template in self._allowed(ctx, request) if template.concludes]
        if endings and endings != offered and all(_repeats(ctx, thought) for thought in made):
            # A model with nothing new to say is done, though it may never say so.
            made += await self._fill(ctx, request, step, model, endings, positions[:1])
        return made

    async def _in_slots(
        self,
        ctx: Context,
        request: ExpansionRequest,
        step: Step,
        model: ModelRef,
        offered: list[Template],
        count: int,
    ) -> list[Thought]:
        """Ask for alternatives for the next step."""
        trajectory = ctx.trajectory(request.parent)
        question = _prompt(
            "templates",
            steps=[thought.text for thought in trajectory.path],
            count=count,
            each=self.choose != "model",
            templates=offered,
            unused=_unused(*trajectory),
        )
        how = AskOptions(model=model, schema=_schema(offered, count), varied=bool(request.tried))
        try:
            reply = await ctx.ask(request.parent, question, _parse_slots, **how)
        except ParseError as why:
            return [dead_end(ctx, request.parent, step, model, why)]
        items = reply.value[:count]
        return [self._instance(ctx, request, request.parent, item, reply.model) for item in items]

    async def _in_sentences(
        self,
        ctx: Context,
        request: ExpansionRequest,
        step: Step,
        model: ModelRef,
        offered: list[Template],
        position: int,
    ) -> list[Thought]:
        """Ask for several steps in a row, drop the invalid ones, and return the last."""
        tip, (problem, path) = request.parent, ctx.trajectory(request.parent)
        most = _steps_left(ctx, request, tip) if self.choose == "model" else 1
        # Its last run of steps fell short of the end, and left free it would write the same again.
        form = Sentences(self.library, self.library.onward(offered) if path else offered, most)
        how = AskOptions(model=model, schema=form.schema, varied=bool(position or request.tried))
        how["example"] = form.example()
        try:
            reply = await ctx.ask(tip, form.question(path), form.parse, **how)
        except ParseError as why:
            return [dead_end(ctx, tip, step, model, why)]
        corrected: dict[str, str] = {}
        for item in reply.value:
            thought = self._instance(ctx, request, tip, _carried(item, corrected), reply.model)
            tip = tip if thought.score == 0 else thought
            # It has gone on from its own result, so the true one takes that one's place.
            if thought.data.get("result") and canonical(item["result"]) not in numbers(problem):
                corrected[item["result"]] = thought.data["result"]
        return [thought if tip is request.parent else tip]

    def _allowed(
        self, ctx: Context, request: ExpansionRequest, after: Thought | None = None
    ) -> list[Template]:
        after = after or request.parent
        return self.library.after(after.action, _steps_left(ctx, request, after))

    def _instance(
        self,
        ctx: Context,
        request: ExpansionRequest,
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
        in_order = template in self._allowed(ctx, request, parent)
        fault = _fault(ctx, thought, values) if in_order else "it may not come here"
        return ctx.assess(thought, 0, "check", fault) if fault else thought


def _steps_left(ctx: Context, request: ExpansionRequest, after: Thought) -> int:
    """Count in steps, since one level of the search may hold several."""
    return request.depth - 1 + request.levels_left - len(ctx.trajectory(after).path)


def _schema(offered: list[Template], count: int) -> Schema:
    shapes = [
        object_of(t.name, {"template": one_of([t.name]), **dict.fromkeys(t.slots, STRING)})
        for t in offered
    ]
    listed = {"type": "array", "items": any_of(shapes), "minItems": 1, "maxItems": count}
    return object_of("steps", {"steps": listed})


def _parse_slots(reply: str) -> list[dict[str, Any]]:
    found = replies.json_object(reply, ["steps", "template"])
    if items := objects(found.get("steps", found)):
        return items
    raise ParseError('Give "steps": a list of objects, each with "template" and its slots.')


def _carried(item: dict[str, Any], corrected: dict[str, str]) -> dict[str, Any]:
    """Return the step with the true results in place of those that the model got wrong."""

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
    answer = value_of(values.get("answer", ""))
    if results and answer is not None and all(abs(answer - result) >= 1 for result in results):
        return "its answer was never calculated"
    return None


def _repeats(ctx: Context, thought: Thought) -> bool:
    def gist(step: Thought) -> str:
        return str(step.data.get("expression", step.text)).replace(" ", "")

    return gist(thought) in map(gist, ctx.trajectory(thought).path[:-1])


def _unused(problem: str, path: list[Thought]) -> list[str]:
    """Return the problem's numbers that no calculation has used, once there has been one."""
    used = [n for thought in path for n in numbers(thought.data.get("expression", ""))]
    return [number for number in dict.fromkeys(numbers(problem)) if used and number not in used]
