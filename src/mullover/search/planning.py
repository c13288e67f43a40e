"""Having a model plan a problem's steps, and reading the plan as a task of its own."""

import re
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from mullover.context import Context
from mullover.context.output import Hint, Items, Reply, Text, bounded
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError
from mullover.tasks import loading, templates
from mullover.tasks.definition import Definition, Step
from mullover.tasks.task import redefined

_MOST_CRITERIA = 4
_CONCRETELY = "Do that now for this problem, and list your findings with names and figures."
_prompt = templates.prompts_beside(__file__)

_Word = Annotated[Text, bounded(maxLength=40)]
_Words = Annotated[list[_Word], BeforeValidator(lambda v: v if isinstance(v, list) else [])]
_Sentence = Annotated[Text, bounded(maxLength=200)]


class PlannedStep(Reply, title="step"):
    title: _Word = ""
    instruction: _Sentence = ""


class PlanReply(Reply, title="plan"):
    steps: Items[PlannedStep]
    criteria: Annotated[_Words, Hint(maxItems=_MOST_CRITERIA)] = []
    guidance: _Sentence = ""
    verdicts: _Words = []


async def plan(ctx: Context, problem: Thought) -> tuple[Context, Thought]:
    """Return the context and the problem with the planned steps, or unchanged if that fails."""
    profile = ctx.job.lead.profile
    most = 3 if profile.bounded_replies else 5
    # Putting verdicts in order takes judgement.
    question = _prompt("plan", most=most, verdicts=profile.can_judge)
    schema = PlanReply.shape(
        steps=Hint(minItems=1, maxItems=most), verdicts={} if profile.can_judge else None
    )
    try:
        parse = partial(_definition, task=ctx.job.definition, most=most)
        reply = await ctx.ask(problem, question, parse, schema=schema)
    except ParseError as why:
        ctx.warn(f"The model gave no usable plan, so the task's own steps are taken. {why}")
        return ctx, problem
    ctx.progress("The plan: " + ", ".join(step.heading for step in reply.value.steps))
    ctx = ctx.with_job(task=redefined(ctx.job.task, reply.value))
    posed = ctx.pose(problem, problem.text, model=reply.model)
    return ctx, ctx.report(posed, plan=loading.as_file(reply.value))


def _definition(reply: str, task: Definition, most: int) -> Definition:
    planned = PlanReply.parse(reply)
    titles = {step.instruction: step.title for step in planned.steps[:most]}
    steps = [
        Step(
            name=f"step_{number}",
            title=headline(title, 60),
            prompt=templates.literal(f"{instruction} {_CONCRETELY}"),
        )
        for number, (instruction, title) in enumerate(titles.items(), 1)
        if instruction
    ]
    if not steps:
        raise ParseError('Give "steps": a list of objects with "title" and "instruction".')
    changes: dict[str, Any] = {
        "planned": False,
        "steps": (*steps, task.answer_step),
        "framing": f"{task.framing} {planned.guidance}".strip(),
    }
    if criteria := _as_keys(planned.criteria)[:_MOST_CRITERIA]:
        changes |= {"rubric": dict.fromkeys(criteria, 1), "vetoes": ()}
    if 2 <= len(verdicts := _as_keys(planned.verdicts)) <= 7:
        changes |= {"verdicts": {name: n for n, name in enumerate(verdicts, 1)}, "vetoes": ()}
    try:
        return Definition.model_validate(dict(task) | changes)
    except ValidationError:
        raise ParseError("Give the plan in the form asked for.") from None


def _as_keys(phrases: list[str]) -> list[str]:
    """Turn phrases into keys that a judge's reply can carry."""
    words = (re.findall(r"[^\W_]+", phrase.lower()) for phrase in phrases)
    names = ("_".join(parts[:3])[:40] for parts in words if parts)
    return [name for name in dict.fromkeys(names) if name not in ("reason", "verdict", "score")]
