"""Ending a planned search as soon as a step has solved the problem."""

import re
from dataclasses import replace

from mullover.context import Context
from mullover.context.job import Job
from mullover.core.thought import Thought
from mullover.search.expander import Child, StepExpander
from mullover.search.policies.base import Status
from mullover.search.proposers.writer import Draft, StepWriter
from mullover.tasks.task import is_builtin
from mullover.tasks.templates import prompts_beside

_MARK = re.compile(r"[\s*#]*SOLVED\b[*.:]*\s*(?=\S)")
_prompt = prompts_beside(__file__)


def applies(job: Job) -> bool:
    """Whether a model plans the steps, and the writers can tell when they are done."""
    return is_builtin(job.task, "custom") and all(m.profile.can_judge for m in job.writers)


class Writer(StepWriter):
    """Records a thought that is marked as the whole answer as the last step, so none follows it."""

    def notes(self) -> list[str]:
        last = self.job.definition.answer_step
        return [] if self.step == last else [_prompt("solved", several=len(self.serials) > 1)]

    async def record(self, draft: Draft, model: str) -> Thought:
        if not (mark := _MARK.match(draft.text)):
            return await super().record(draft, model)
        kind, text = self.job.definition.answer_step.name, draft.text[mark.end() :]
        return self.ctx.add(self.parent, kind, text, model=model, data={"early": True})


class Expander(StepExpander):
    """Ends the search at such an answer, once a judge has given it the best verdict."""

    async def review(self, ctx: Context, group: list[Child]) -> list[Child]:
        best_band = 1 - 1 / len(ctx.job.definition.verdicts)
        return [
            Child(thought, replace(node, status=Status.GOAL))
            if thought.data.get("early") and (thought.score or 0) > best_band
            else Child(thought, node)
            for thought, node in await super().review(ctx, group)
        ]
