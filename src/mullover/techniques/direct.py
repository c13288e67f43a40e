"""One call: the baseline that every other technique has to beat."""

from mullover.context import Context
from mullover.core.thought import Thought
from mullover.techniques.answering import answer_once
from mullover.techniques.base import Builtin


class Direct(Builtin):
    async def run(self, ctx: Context, problem: Thought) -> Thought:
        return await answer_once(ctx, problem)
