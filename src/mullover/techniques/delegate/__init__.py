"""Split a problem into parts, have each solved with a fresh context, and combine the results."""

from functools import partial

from pydantic import Field

from mullover.context import Context, Technique
from mullover.context.selection import is_answer
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once
from mullover.techniques.base import Builtin, Nested, nested
from mullover.techniques.delegate.splitting import Subproblem, split

_prompt = prompts_beside(__file__)


class Delegate(Builtin):
    of: Nested = "direct"
    """The technique for a part that needs no tools. One that does gets react."""
    parts: int = Field(4, ge=2, le=20)
    """The most parts in one split."""
    depth: int = Field(2, ge=1, le=5)
    """How often a problem may be split, counting the parts of parts."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        parts = await split(ctx, problem, self.parts, again=self.depth > 1)
        if not parts:
            return await nested(ctx, self.of)(ctx, problem)

        results = await self._solve_all(ctx.scope(reserve_calls=1), problem, parts)
        outcomes = []
        for part in parts:
            if not (result := results.get(part.number)):
                ctx.warn(f"A part of the problem failed: {headline(part.task)}")
            outcomes.append({"task": part.task, "result": result, "failed": not result})
        if not any(results.values()):
            return ctx.report(problem, parts=outcomes)

        gathered = ctx.add(problem, "parts", _prompt("parts", parts=outcomes))
        ctx.report(gathered, parts=outcomes)
        return await answer_once(ctx, gathered, _prompt("combine", parts=gathered.text))

    async def _solve_all(
        self, ctx: Context, problem: Thought, parts: list[Subproblem]
    ) -> dict[int, str | None]:
        """Start each part as soon as those it needs are solved, and never if one of them fails."""
        results: dict[int, str | None] = {}
        waiting, share = list(parts), ctx.share(len(parts))
        async with ctx.branches() as branches:

            def launch() -> None:
                for part in [part for part in waiting if all(map(results.get, part.needs))]:
                    waiting.remove(part)
                    given = [(parts[number - 1].task, results[number]) for number in part.needs]
                    text = _prompt("part", task=part.task, given=given)
                    branches.start(
                        partial(self._solve, parent=problem, part=part, text=text), share
                    )

            launch()
            async for number, result in branches:
                results[number] = result
                launch()
        return results

    async def _solve(
        self, ctx: Context, parent: Thought, part: Subproblem, text: str
    ) -> tuple[int, str | None]:
        technique: Technique = nested(ctx, "react" if part.tools else self.of)
        if part.divisible:
            technique = self.model_copy(update={"depth": self.depth - 1})
        ctx = ctx.with_job(tools=ctx.job.tools.only(part.tools))
        with ctx.until_spent():
            if is_answer(found := await ctx.solve_part(parent, text, technique)):
                return part.number, ctx.answer(found).text
        return part.number, None
