"""Steps as structured actions (STATe, arXiv 2602.14265): a controller picks, a generator writes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from mullover.context import Context
from mullover.context.output import Flag, Hint, Items, Reply, object_of, one_of
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers.request import ExpansionRequest, Proposer, dead_end
from mullover.tasks.definition import Step
from mullover.tasks.dimensions import Dimension
from mullover.tasks.moves import CONCLUSION
from mullover.tasks.templates import prompts_beside

Action = tuple[str, ...]
"""The key of one choice from each dimension."""
FINISH: Action = ()
_prompt = prompts_beside(__file__)


class ControllerReply(Reply, title="actions"):
    finish: Flag = False
    actions: Items[Any] = []


@dataclass(frozen=True)
class Actions:
    dimensions: tuple[Dimension, ...]
    generate: int

    async def __call__(self, ctx: Context, request: ExpansionRequest, step: Step) -> list[Proposer]:
        count = self.generate if request.model is None else 1
        actions = await self._control(ctx, request, count) if request.levels_left > 1 else [FINISH]
        authors = request.authors(ctx.job, step, len(actions))
        return [
            partial(self._write, parent=request.parent, step=step, model=model, action=action)
            for model, action in zip(authors, actions, strict=True)
        ]

    async def _control(self, ctx: Context, request: ExpansionRequest, count: int) -> list[Action]:
        steps = [thought.text for thought in ctx.trajectory(request.parent).path]
        choices: dict[str, Any] = {d.name: one_of(d.choices) for d in self.dimensions}
        listed = Hint(items=object_of("action", choices), minItems=1, maxItems=count)
        schema = ControllerReply.shape(finish={} if steps else None, actions=listed)

        def parse(reply: str) -> list[Action]:
            chosen = ControllerReply.parse(reply)
            picks = (tuple(replies.prose(item.get(n)) for n in choices) for item in chosen.actions)
            valid = [FINISH] * bool(steps and chosen.finish)
            valid += filter(self._exists, dict.fromkeys(picks))
            if not valid:
                raise ParseError(f"Give actions with a listed choice for {', '.join(choices)}.")
            return valid[:count]

        question = _prompt("controller", steps=steps, dimensions=self.dimensions, count=count)
        try:
            reply = await ctx.ask(request.parent, question, parse, schema=schema, varied=True)
        except ParseError:
            ctx.warn("Some of the controller's choices could not be read, and were drawn by lot.")
            rng = ctx.random()
            drawn = (
                tuple(rng.choice(list(d.choices)) for d in self.dimensions) for _ in range(count)
            )
            return list(dict.fromkeys(drawn))
        return reply.value

    def _exists(self, action: Action) -> bool:
        return all(key in d.choices for d, key in zip(self.dimensions, action, strict=True))

    async def _write(
        self, ctx: Context, parent: Thought, step: Step, model: ModelRef, action: Action
    ) -> list[Thought]:
        picked = list(zip(self.dimensions, action, strict=False))
        choices = [dimension.choices[key] for dimension, key in picked]
        opening = "".join(choice.prefix for choice in choices).strip()
        prefill = opening if model.abilities.prefill else ""
        step = step if action else ctx.job.definition.step(CONCLUSION)
        question = _prompt(
            "action",
            steps=[thought.text for thought in ctx.trajectory(parent).path],
            guidance=[
                step.prompt.strip(),
                *(c.internal_reasoning for c in choices if c.internal_reasoning),
            ],
            opening="" if prefill else opening,
        )

        def parse(reply: str) -> str:
            if not reply.strip():
                raise ParseError("Write the step.")
            return (prefill + reply).strip()

        stop = ("\n",) if action and model.profile.is_guided else ()
        try:
            reply = await ctx.ask(parent, question, parse, model=model, prefill=prefill, stop=stop)
        except ParseError as why:
            return [dead_end(ctx, parent, step, model, why)]
        name = ", ".join(f"{dimension.name}: {key}" for dimension, key in picked) or "finish"
        return [ctx.add(parent, step.name, reply.value, model=reply.model, action=name)]
