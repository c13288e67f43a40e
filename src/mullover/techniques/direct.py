"""One call: the baseline that every other technique has to beat."""

from mullover.context import Context
from mullover.core.thought import Thought
from mullover.search.candidates import candidate
from mullover.techniques.base import Builtin


class Direct(Builtin):
    async def run(self, ctx: Context, problem: Thought) -> Thought:
        return await candidate(ctx, problem)
