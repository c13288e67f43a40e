"""Asking a model for a step's thoughts, in its own words."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mullover.core.excerpt import Findings
from mullover.core.model import Message
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.panel import Said, Seat
from mullover.runtime.replies import Unreadable
from mullover.search.context import Context, user
from mullover.search.job import Job
from mullover.search.proposers import patches
from mullover.search.proposers.order import Order
from mullover.search.proposers.proofs import Draft, Item, Proof, proof_for
from mullover.search.standing import verdict_of
from mullover.tasks.definition import Step
from mullover.tools.evidence import fit

LOOKS = 2
"""Rounds in which a model may ask to see more code before it answers."""
_QUERIES_A_LOOK = 5
_PROSE = {"text": "the thought"}


@dataclass(frozen=True)
class _Look:
    queries: list[str]


async def propose(
    ctx: Context, order: Order, step: Step, seat: Seat, slots: Sequence[int]
) -> list[Thought]:
    """One call's thoughts: as many as it has slots, or fewer."""
    job, trail, proof = ctx.job, ctx.trail(order.parent), proof_for(ctx, step, order.parent)
    form = _Form(step, proof, len(slots), small=seat.abilities.small)
    may_look = bool(job.repository and proof.fields and not seat.abilities.small)
    question = user(
        job.task.propose_prompt(*trail, step.name, len(slots)),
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
        said = await _converse(ctx, seat, order, question, form, proof.tree, may_look)
    except Unreadable as complaint:
        return [patches.dead_end(ctx, order.parent, step, seat, complaint)]
    return [await proof.settle(ctx, draft, said.model) for draft in said.value]


def _views(job: Job, seat: Seat, slots: Sequence[int]) -> list[str]:
    views = job.definition.views
    turns = slots if len(job.workers) == 1 else [job.workers.index(seat)]
    return list(dict.fromkeys(views[turn % len(views)] for turn in turns)) if views else []


class _Form:
    """The shape of a reply: what to ask for, and how to read it."""

    def __init__(self, step: Step, proof: Proof, count: int, *, small: bool) -> None:
        self._step, self._proof, self._count, self._small = step, proof, count, small
        self.fields = step.fields or (_PROSE if proof.fields or count > 1 else {})

    def schema(self, *, may_look: bool) -> schemas.Schema | None:
        if not self.fields:
            return None
        text = schemas.text(400 // len(self.fields) + 120, small=self._small)
        parts = dict.fromkeys(self.fields, text) | self._proof.fields
        if self._count > 1:
            thought = schemas.record("thought", parts)
            parts = {"thoughts": schemas.many(thought, maxItems=self._count)}
        look = {"look_up": schemas.many(schemas.TEXT)} if may_look else {}
        return schemas.record("thoughts" if self._count > 1 else "thought", look | parts)

    def reader(self, *, may_look: bool) -> Callable[[str], list[Draft] | _Look]:
        def read(reply: str) -> list[Draft] | _Look:
            found = self._object(reply)
            drafts = self._drafts(found)
            asked = found.get("look_up") if may_look else None
            # An answer given together with a request for code was written blind.
            if isinstance(asked, list) and (queries := [str(q) for q in asked if str(q).strip()]):
                return _Look(queries[:_QUERIES_A_LOOK])
            if not drafts:
                raise Unreadable(f"Fill in the keys {', '.join(self.fields)}.")
            if all(draft.fault for draft in drafts):
                raise Unreadable(drafts[0].fault)
            return drafts

        return read

    def _object(self, reply: str) -> dict[str, Any]:
        keys = ["thoughts", "look_up", *self.fields, *self._proof.fields]
        try:
            return replies.json_object(reply, keys) if self.fields else {"text": reply}
        except Unreadable:
            if self._proof.fields or reply.lstrip().startswith("{"):
                raise
            # Prose, from a server that knows no schemas.
            return {"thoughts": replies.list_items(reply) if self._count > 1 else [reply]}

    def _drafts(self, found: dict[str, Any]) -> list[Draft]:
        listed = found.get("thoughts")
        first = next(iter(self.fields or _PROSE))
        items = [
            item if isinstance(item, dict) else {first: item}
            for item in (listed if isinstance(listed, list) else [found])
        ]
        texts = ((self._text(item), item) for item in items[: self._count])
        return [self._proof.draft(text, item) for text, item in texts if text or item.get("edits")]

    def _text(self, item: Item) -> str:
        """Each field under its name, unless it is the only one or the step's own."""
        parts = {name: replies.prose(item.get(name)) for name in self.fields or _PROSE}
        return "\n".join(
            part
            if len(parts) == 1 or name == self._step.name
            else f"{name.replace('_', ' ').capitalize()}: {part}"
            for name, part in parts.items()
            if part
        )


async def _converse(
    ctx: Context,
    seat: Seat,
    order: Order,
    question: Message,
    form: _Form,
    tree: str,
    may_look: bool,
) -> Said[list[Draft]]:
    """Ask, and show the model the code that it asks for, until it answers."""
    turns, looks, varied = [question], LOOKS if may_look else 0, order.depth > 0
    while True:
        read, schema = form.reader(may_look=looks > 0), form.schema(may_look=may_look)
        said = await ctx.ask(order.parent, turns, read, model=seat, schema=schema, varied=varied)
        if not isinstance(said.value, _Look):
            return Said(said.value, said.model)
        queries, looks = said.value.queries, looks - 1
        share = min(seat.abilities.context // 3, 16_000) // len(queries)
        found = {}
        for query in queries:
            excerpts = await ctx.job.code.look_up(ctx, tree, query)
            found[query] = fit(Findings(suspects=tuple(excerpts)), share).suspects
        turns += [
            Message(role="assistant", content=json.dumps({"look_up": queries}, ensure_ascii=False)),
            user(ctx.prompt("found", found=found, last=not looks)),
        ]
