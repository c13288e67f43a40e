"""Proposers write thoughts, and have code check whatever it can."""

from collections.abc import Awaitable, Callable
from functools import partial

from mullover.core.thought import Thought
from mullover.runtime.context import Context
from mullover.runtime.panel import Seat
from mullover.search.job import Job
from mullover.search.proposers import narrow, open_ended
from mullover.search.proposers.order import Order
from mullover.tasks.definition import Step

Proposer = Callable[[Context], Awaitable[list[Thought]]]


def deal(
    job: Job, order: Order, step: Step, generate: int, method: str | None = None
) -> list[Proposer]:
    """Share out one parent's children among the models, as proposers that can run at once."""
    proof = job.proof(step)
    # A small model's patches are cheap and mostly wrong, so it gets the full number of tries.
    if not (proof == "patch" and all(map(job.narrowly, job.workers))):
        generate = step.generate or generate
    first = order.serial * generate
    slots: dict[Seat, list[int]] = {}
    for slot, seat in enumerate(job.seats(step, generate, first), first):
        slots.setdefault(seat, []).append(slot)

    proposers: list[Proposer] = []
    for seat, own in slots.items():
        usual = "sample" if seat.abilities.small else "propose"
        write = partial(open_ended.propose, job=job, order=order, step=step, seat=seat)
        if job.narrowly(seat) and proof == "citation":
            proposers.append(partial(narrow.suspects, job=job, order=order, step=step, n=len(own)))
        elif job.narrowly(seat) and proof == "patch":
            mend = partial(narrow.mend, job=job, parent=order.parent, step=step, seat=seat)
            proposers += [partial(mend, attempt=order.round * generate + s - first + 1) for s in own]
        elif proof in ("probe", "patch") or (method or usual) == "sample":
            proposers += [partial(write, slots=[slot]) for slot in own]
        else:
            proposers.append(partial(write, slots=own))
    return proposers
