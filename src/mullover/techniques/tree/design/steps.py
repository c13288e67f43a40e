"""Writing the task's steps: the requirements, the candidates for a step, and the details."""

from contextlib import suppress
from functools import partial
from itertools import groupby

from mullover.context import Context, user
from mullover.context.output import STRING, Reply, Texts, object_of
from mullover.core.model import Message
from mullover.core.thought import Link, Thought
from mullover.runtime import replies
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers.writer import StepWriter
from mullover.tasks.definition import Step
from mullover.tasks.templates import prompts_beside
from mullover.techniques.tree.design import excerpts
from mullover.techniques.tree.design.dossier import CODE, Dossier, sections
from mullover.techniques.tree.design.sizes import Sizes

_prompt = prompts_beside(__file__)


class Writer(StepWriter):
    """Asks for rival candidates for one step."""

    def question(self) -> Message:
        path, count = self.ctx.trajectory(self.parent).path, len(self.serials)
        asked = _prompt(
            "candidates", step=self.step, count=count, guide=_guide(self.ctx, self.step)
        )
        return user(sections(self.ctx, path), asked, self.form())


class Assumptions(Reply):
    unseen: Texts = []


async def list_requirements(ctx: Context, problem: Thought) -> Thought:
    """Have each model list the requirements, and add the lists up."""
    job, step = ctx.job, ctx.job.definition.steps[0]
    views = job.definition.views

    async def listed(ctx: Context, model: ModelRef) -> list[Thought]:
        view = views[job.workers.index(model) % len(views)] if len(job.writers) > 1 else ""
        question = _prompt("requirements", guide=_guide(ctx, step), view=view)
        with suppress(ParseError):  # the step is then written with the details
            reply = await ctx.ask(problem, question, model=model, free_retries=0)
            return [ctx.add(problem, step.name, reply.value, model=reply.model)]
        return []

    found = await ctx.gather(partial(listed, model=model) for model in job.writers)
    if len(lists := [thought for thoughts in found for thought in thoughts]) < 2:
        return lists[0] if lists else problem
    # In turn, so that if the end is ever cut off, each list keeps its most important.
    places = (enumerate(filter(str.strip, one.text.splitlines())) for one in lists)
    lines = sorted((pair for pairs in places for pair in pairs), key=lambda pair: pair[0])
    links = tuple(Link(relation="revises", target=one.id) for one in lists)
    text = "\n".join(dict.fromkeys(line for _, line in lines))
    return ctx.add(problem, step.name, text, links=links)


async def work_out(ctx: Context, dossier: Dossier) -> Thought:
    """Write the steps that are left. Those that fall to one model in a row take one call."""
    job, last, unseen = ctx.job, dossier.last, list[str]()
    left = job.definition.steps[len(dossier.path) :]
    for model, group in groupby(left, lambda step: job.assign(1, mix=step.mix)[0]):
        steps = list(group)
        so_far = dossier if steps[0] is left[0] else Dossier.of(ctx, last, last)
        guides = {step.name: _guide(ctx, step) for step in steps}
        asked = _prompt("details", guides=guides, repository=bool(job.repository))
        texts = dict.fromkeys(guides, STRING)
        schema = Assumptions.shape() if job.repository else {"properties": {}}
        try:
            reply = await ctx.ask(
                last,
                [user(so_far.shown(ctx, rivals=steps[0] is left[0]), asked)],
                partial(_details, steps=steps),
                model=model,
                schema=object_of("details", texts | schema["properties"]),
                free_retries=0,
            )
        except ParseError as why:
            ctx.warn(f"The step {steps[0].heading!r} and any after it could not be written. {why}")
            break
        written, assumptions = reply.value
        unseen += assumptions.unseen
        for step, text in zip(steps, written, strict=True):
            last = ctx.add(last, step.name, text, model=reply.model)
    if job.repository and last.snapshot:
        size = Sizes.of(job).more_code
        if code := excerpts.show(job.code.store, last.snapshot, unseen, size):
            ctx.add(last, CODE, code)
    return last


def _details(reply: str, steps: list[Step]) -> tuple[list[str], Assumptions]:
    found = replies.json_object(reply, names := [step.name for step in steps])
    if empty := [name for name in names if not replies.prose(found.get(name))]:
        raise ParseError(f"Fill in the keys {', '.join(empty)}.")
    return [replies.prose(found[name]) for name in names], Assumptions.of(found)


def _guide(ctx: Context, step: Step) -> str:
    """Return what the step is to hold. The task's own prompt for it is cut for a small model."""
    return _prompt("guide", step=step.name, repository=bool(ctx.job.repository))
