"""Asking a model for a step's thoughts, in its own words."""

import json
from collections.abc import Sequence

from mullover.context import Context, user
from mullover.context.job import Job
from mullover.context.selection import verdict_of
from mullover.core.excerpt import Localization
from mullover.core.model import Message
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.localization import fit
from mullover.runtime.pool import ModelRef, ParsedReply
from mullover.runtime.replies import ParseError
from mullover.search.proposers import patches
from mullover.search.proposers.form import Look, OutputSchema
from mullover.search.proposers.order import ExpansionRequest
from mullover.search.proposers.proofs import Draft, proof_for
from mullover.tasks.definition import Step
from mullover.tasks.task import Task

LOOKS = 2
"""Rounds in which a model may ask to see more code before it answers."""


async def propose(
    ctx: Context, order: ExpansionRequest, step: Step, seat: ModelRef, slots: Sequence[int]
) -> list[Thought]:
    """One call's thoughts: as many as it has slots, or fewer."""
    job, trajectory, proof = (
        ctx.job,
        ctx.trajectory(order.parent),
        proof_for(ctx, step, order.parent),
    )
    # Hooks may count on a step's exact form, so only a plain task's prose is put into points.
    plain = type(job.task) is Task and len(job.definition.steps) > 1
    small, last = seat.abilities.small, step == job.definition.steps[-1]
    form = OutputSchema(
        step, proof, len(slots), trajectory.problem, small=small, plain=plain, last=last
    )
    has_tools = bool(job.repository and proof.fields and not small)
    may_look = has_tools and not seat.abilities.explores  # an agent has tools of its own
    question = user(
        job.task.propose_prompt(*trajectory, step.name, len(slots)),
        patches.revision_note(ctx, order.parent),
        ctx.prompt(
            "reply",
            tried=[headline(t.text, 300) for t in order.tried if t.kind == step.name],
            failed=[
                patches.diff(job, t) for t in order.tried if t.kind != step.name and verdict_of(t)
            ],
            views=_views(job, seat, slots) if step.branch and order.depth else [],
            proof=job.proof(step),
            fields=form.fields,
            count=len(slots),
            may_look=may_look,
        ),
    )
    try:
        said = await _converse(ctx, seat, order, question, form, proof.tree, has_tools)
    except ParseError as complaint:
        return [patches.dead_end(ctx, order.parent, step, seat, complaint)]
    return [await proof.settle(ctx, draft, said.model) for draft in said.value]


def _views(job: Job, seat: ModelRef, slots: Sequence[int]) -> list[str]:
    views = job.definition.views
    turns = slots if len(job.workers) == 1 else [job.workers.index(seat)]
    return list(dict.fromkeys(views[turn % len(views)] for turn in turns)) if views else []


async def _converse(
    ctx: Context,
    seat: ModelRef,
    order: ExpansionRequest,
    question: Message,
    form: OutputSchema,
    tree: str,
    has_tools: bool,
) -> ParsedReply[list[Draft]]:
    """Ask, and show the model the code that it asks for, until it answers."""
    explored = tree if has_tools and seat.abilities.explores else None
    may_look = has_tools and not explored
    turns, looks = [question], LOOKS if may_look else 0
    options = {"model": seat, "varied": order.depth > 0, "tree": explored}
    if order.depth:
        options["glitches"] = 0  # a search has other branches
    while True:
        read, schema = form.reader(may_look=looks > 0), form.schema(may_look=may_look)
        said = await ctx.ask(order.parent, turns, read, schema=schema, **options)
        if not isinstance(said.value, Look):
            return ParsedReply(said.value, said.model)
        queries, looks = said.value.queries, looks - 1
        share = min(seat.abilities.context // 3, 16_000) // len(queries)
        found = {}
        for query in queries:
            excerpts = await ctx.job.code.look_up(ctx, tree, query)
            found[query] = fit(Localization(suspects=tuple(excerpts)), share).suspects
        turns += [
            Message(role="assistant", content=json.dumps({"look_up": queries}, ensure_ascii=False)),
            user(ctx.prompt("found", found=found, last=not looks)),
        ]
