"""Proposing a task's own steps: which calls each model gets."""

from dataclasses import dataclass
from functools import partial

from mullover.context import Context, Technique
from mullover.context.context import continued
from mullover.context.job import Job
from mullover.context.selection import is_answer
from mullover.core.thought import Link, Thought
from mullover.runtime.pool import ModelRef
from mullover.search.proposers.request import ExpansionRequest, Proposer, by_author
from mullover.search.proposers.writer import WriterFactory
from mullover.tasks.definition import Step


@dataclass(frozen=True)
class Stepwise:
    writer: WriterFactory
    generate: int
    method: str | None = None
    """`propose` or `sample`. By default the first, or the second where prompts are guided."""
    technique: Technique | None = None
    """Writes each step, in place of a plain call."""

    async def __call__(self, ctx: Context, request: ExpansionRequest, step: Step) -> list[Proposer]:
        count = self.count(ctx.job, step)
        proposers: list[Proposer] = []
        for model, slots in by_author(request.authors(ctx.job, step, count)).items():
            proposers += self.proposers(ctx.job, request, step, model, slots)
        return proposers if request.model is None else proposers[:1]

    def count(self, job: Job, step: Step) -> int:
        return min(step.generate or self.generate, self.generate)

    def proposers(
        self, job: Job, request: ExpansionRequest, step: Step, model: ModelRef, slots: list[int]
    ) -> list[Proposer]:
        """Return the calls in which one model writes the children at these positions."""

        async def write(ctx: Context, serials: list[int]) -> list[Thought]:
            return await self.writer(ctx, request, step, model, serials).write()

        serials = [request.serial * self.count(job, step) + slot for slot in slots]
        if technique := self.technique_for(step):
            nested = partial(_write_by, technique, parent=request.parent, step=step)
            return [partial(nested, workers=(model,), variant=serial) for serial in serials]
        if self.samples(step, model):
            return [partial(write, serials=[serial]) for serial in serials]
        return [partial(write, serials=serials)]

    def technique_for(self, step: Step) -> Technique | None:
        return self.technique

    def samples(self, step: Step, model: ModelRef) -> bool:
        """Whether each thought takes a call of its own."""
        return self.method == "sample" if self.method else model.profile.is_guided


async def _write_by(
    technique: Technique, ctx: Context, parent: Thought, step: Step, **job: object
) -> list[Thought]:
    problem, path = ctx.trajectory(parent)
    text = continued(problem, instruction=ctx.job.task.propose_prompt(problem, path, step.name, 1))
    found = await ctx.with_job(**job).solve_part(parent, text, technique)
    if not is_answer(found):
        return []
    evidence = tuple(item for thought in ctx.trajectory(found).path for item in thought.evidence)
    fields = {"model": found.model, "evidence": evidence, "calls": ()}
    links = (Link(relation="revises", target=found.id),)
    return [ctx.add(parent, step.name, ctx.answer(found).text, links=links, **fields)]
