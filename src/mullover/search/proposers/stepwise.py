"""A task's own steps: which kind of question each model gets, and how many."""

from dataclasses import dataclass
from functools import partial

from mullover.context import Context, Technique
from mullover.context.selection import is_answer
from mullover.core.thought import Link, Thought
from mullover.search import candidates
from mullover.search.proposers import narrow, open_ended
from mullover.search.proposers.order import ExpansionRequest, Proposer, by_seat
from mullover.tasks.definition import Step


@dataclass(frozen=True)
class Stepwise:
    generate: int
    method: str | None = None
    """`propose` or `sample`. By default the first, and for a small model the second."""
    by: Technique | None = None
    """Writes each step that is not a patch, in place of a plain call."""

    async def __call__(self, ctx: Context, order: ExpansionRequest, step: Step) -> list[Proposer]:
        job, proof = ctx.job, ctx.job.proof(step)
        # A small model's patches are cheap and mostly wrong, so it gets the full number of tries.
        tries = proof == "patch" and all(map(job.narrowly, job.workers))
        count = self.generate if tries else min(step.generate or self.generate, self.generate)
        proposers: list[Proposer] = []
        for seat, slots in by_seat(order.seats(job, step, count)).items():
            method = self.method or ("sample" if seat.abilities.small else "propose")
            write = partial(open_ended.propose, order=order, step=step, seat=seat)
            turns = [order.serial * count + slot for slot in slots]
            if self.by and proof != "patch":
                handed = partial(_handed_over, order=order, step=step, technique=self.by)
                proposers += [partial(handed, workers=(seat,), variant=turn) for turn in turns]
            elif job.narrowly(seat) and proof == "citation":
                proposers.append(partial(narrow.suspects, order=order, step=step, n=len(slots)))
            elif job.narrowly(seat) and proof == "patch":
                mend = partial(narrow.mend, parent=order.parent, step=step, seat=seat)
                proposers += [partial(mend, attempt=len(order.tried) + n + 1) for n in slots]
            elif proof in ("probe", "patch") or method == "sample":
                proposers += [partial(write, slots=[turn]) for turn in turns]
            else:
                proposers.append(partial(write, slots=turns))
        return proposers if order.model is None else proposers[:1]


async def _handed_over(
    ctx: Context, order: ExpansionRequest, step: Step, technique: Technique, **job: object
) -> list[Thought]:
    problem, path = ctx.trajectory(order.parent)
    instruction = ctx.job.task.propose_prompt(problem, path, step.name, 1)
    text = ctx.prompt("so_far", problem=problem, work="", instruction=instruction)
    found = await candidates.aside(ctx.about(**job), order.parent, text, technique)
    if not is_answer(found):
        return []
    evidence = tuple(item for thought in ctx.trajectory(found).path for item in thought.evidence)
    fields = {"model": found.model, "evidence": evidence, "calls": ()}
    links = (Link(relation="revises", target=found.id),)
    return [ctx.add(order.parent, step.name, ctx.answer(found).text, links=links, **fields)]
