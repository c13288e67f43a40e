"""Finding fault: with rival candidates side by side, and then with the design as worked out."""

import json
from functools import partial
from typing import ClassVar

from mullover.context import Context, user
from mullover.context.job import Job
from mullover.context.output import Reply, Text, Texts, object_of, one_of
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search import judges
from mullover.search.expander import Child, StepExpander, resampled
from mullover.tasks.templates import prompts_beside
from mullover.techniques.tree.design.dossier import REVIEW, Dossier, sections
from mullover.techniques.tree.design.sizes import Sizes, clip_all

_prompt = prompts_beside(__file__)


class Opinion(Reply):
    strength: Text = ""
    objections: Texts = []


class Faults(Reply):
    objections: Texts


class Comparison(StepExpander):
    """Has siblings reviewed in one call for each judge, and keeps the objections beside them."""

    compares: ClassVar[bool] = True

    async def review(self, ctx: Context, group: list[Child]) -> list[Child]:
        batches: dict[tuple[ModelRef, str | None], list[Child]] = {}
        for child in ctx.random().sample(group, len(group)):  # judges favour a position
            judge = _judge(ctx.job, child.thought, child.node.samples)
            batches.setdefault((judge, child.thought.parent), []).append(child)
        work = (partial(_compare, judge=judge, group=one) for (judge, _), one in batches.items())
        return [child for batch in await ctx.gather(work) for child in batch]


async def _compare(ctx: Context, judge: ModelRef, group: list[Child]) -> list[Child]:
    task, definition, first = ctx.job.task, ctx.job.definition, group[0].thought
    keys = [f"candidate_{number}" for number in range(1, len(group) + 1)]
    marks = dict.fromkeys(definition.rubric, one_of(range(11))) | {
        "verdict": one_of(definition.ladder)
    }
    shape = object_of("opinion", Opinion.shape()["properties"] | marks)

    def parse(reply: str) -> list[tuple[Opinion, float]]:
        found, opinions = replies.json_object(reply, keys), []
        for key in keys:
            opinion = Opinion.of(found.get(key))
            score = task.read_value(json.dumps({k: v for k, v in found[key].items() if k in marks}))
            if score is None:
                raise ParseError(f'Give "{key}" a "verdict": {", ".join(definition.ladder)}.')
            opinions.append((opinion, score))
        return opinions

    texts = clip_all([one.thought.text for one in group], Sizes.of(ctx.job).step * len(group))
    asked = _prompt(
        "compare",
        step=definition.step(first.kind).heading,
        candidates=dict(zip(keys, texts, strict=True)),
        rubric=definition.rubric,
        verdicts=definition.ladder,
        repository=bool(ctx.job.repository),
    )
    question = [user(sections(ctx, ctx.trajectory(first).path[:-1]), asked)]
    schema = object_of("review", dict.fromkeys(keys, shape))
    try:
        reply = await ctx.ask(first, question, parse, model=judge, schema=schema, free_retries=0)
    except ParseError as why:
        return [resampled(judges.unscored(ctx, t, judge, why), node) for t, node in group]
    reviewed = []
    for (thought, node), (opinion, score) in zip(group, reply.value, strict=True):
        text = _prompt("opinion", strength=opinion.strength, objections=opinion.objections)
        reason = next(iter(opinion.objections), opinion.strength)
        reviewed.append(resampled(ctx.assess(thought, score, "judge", reason, reply.model), node))
        ctx.add(thought, REVIEW, text, model=reply.model)
    return reviewed


async def check(ctx: Context, dossier: Dossier) -> None:
    """Have the design as a whole searched for faults, which the document must then deal with."""
    if not dossier.path:
        return
    last, judge = dossier.last, _judge(ctx.job, dossier.last)
    asked = _prompt("check", repository=bool(ctx.job.repository))
    question = [user(dossier.shown(ctx, rivals=False), asked)]
    try:
        reply = await ctx.ask(last, question, Faults, model=judge, free_retries=0)
    except ParseError as why:
        ctx.warn(f"The design was not checked, as {judge.name} gave no usable reply. {why}")
        return
    if text := _prompt("opinion", strength="", objections=reply.value.objections):
        ctx.add(last, REVIEW, text, model=reply.model)


def _judge(job: Job, thought: Thought, sample: int = 0) -> ModelRef:
    judge = job.judge_of(thought, sample)
    return judge if judge.profile.can_judge else job.lead
