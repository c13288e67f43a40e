"""Steps as structured actions (STATe, arXiv 2602.14265): a controller picks, a generator writes."""

from dataclasses import dataclass
from functools import partial

from mullover.context import Context
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers import patches
from mullover.search.proposers.order import ExpansionRequest, Proposer
from mullover.tasks.definition import Step
from mullover.tasks.dimensions import Dimension
from mullover.tasks.moves import CONCLUSION

Action = tuple[str, ...]
"""The key of one choice from each dimension."""
FINISH: Action = ()


@dataclass(frozen=True)
class Actions:
    dimensions: tuple[Dimension, ...]
    generate: int

    async def __call__(self, ctx: Context, order: ExpansionRequest, step: Step) -> list[Proposer]:
        count = self.generate if order.model is None else 1
        actions = await self._control(ctx, order, count) if order.levels_left > 1 else [FINISH]
        seats = order.seats(ctx.job, step, len(actions))
        return [
            partial(self._write, parent=order.parent, step=step, seat=seat, action=action)
            for seat, action in zip(seats, actions, strict=True)
        ]

    async def _control(self, ctx: Context, order: ExpansionRequest, count: int) -> list[Action]:
        steps = [thought.text for thought in ctx.trajectory(order.parent).path]
        choices = {d.name: schemas.one_of(list(d.choices)) for d in self.dimensions}
        listed = schemas.many(schemas.record("action", choices), minItems=1, maxItems=count)
        fields = ({"finish": schemas.BOOLEAN} if steps else {}) | {"actions": listed}

        def read(reply: str) -> list[Action]:
            found = replies.json_object(reply, fields)
            picks = [
                tuple(replies.prose(item.get(d.name)) for d in self.dimensions)
                for item in replies.objects(found.get("actions"))
            ]
            valid = [FINISH] * bool(steps and replies.flag(found.get("finish")))
            valid += [pick for pick in dict.fromkeys(picks) if self._exists(pick)]
            if not valid:
                raise ParseError(f"Give actions with a listed choice for {', '.join(choices)}.")
            return valid[:count]

        question = ctx.prompt("controller", steps=steps, dimensions=self.dimensions, count=count)
        try:
            schema = schemas.record("actions", fields)
            return (await ctx.ask(order.parent, question, read, schema=schema, varied=True)).value
        except ParseError:
            ctx.warn("Some of the controller's choices could not be read, and were drawn by lot.")
            rng = ctx.random()
            drawn = (
                tuple(rng.choice(list(d.choices)) for d in self.dimensions) for _ in range(count)
            )
            return list(dict.fromkeys(drawn))

    def _exists(self, action: Action) -> bool:
        return all(key in d.choices for d, key in zip(self.dimensions, action, strict=True))

    async def _write(
        self, ctx: Context, parent: Thought, step: Step, seat: ModelRef, action: Action
    ) -> list[Thought]:
        picked = list(zip(self.dimensions, action, strict=False))
        choices = [dimension.choices[key] for dimension, key in picked]
        opening = "".join(choice.prefix for choice in choices).strip()
        prefill = opening if seat.abilities.prefill else ""
        step = step if action else ctx.job.definition.step(CONCLUSION)
        question = ctx.prompt(
            "action",
            steps=[thought.text for thought in ctx.trajectory(parent).path],
            guidance=[
                step.prompt.strip(),
                *(c.internal_reasoning for c in choices if c.internal_reasoning),
            ],
            opening="" if prefill else opening,
        )

        def read(reply: str) -> str:
            if not reply.strip():
                raise ParseError("Write the step.")
            return (prefill + reply).strip()

        stop = ("\n",) if action and seat.abilities.small else ()
        try:
            said = await ctx.ask(parent, question, read, model=seat, prefill=prefill, stop=stop)
        except ParseError as why:
            return [patches.dead_end(ctx, parent, step, seat, why)]
        name = ", ".join(f"{dimension.name}: {key}" for dimension, key in picked) or "finish"
        return [ctx.add(parent, step.name, said.value, model=said.model, action=name)]
