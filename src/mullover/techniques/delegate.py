"""Split a problem into parts, have each solved with a fresh context, and combine the results."""

import re
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import Field

from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import Unreadable
from mullover.search import acting
from mullover.search.candidates import aside, candidate
from mullover.search.context import Context, Technique
from mullover.search.standing import is_answer
from mullover.techniques.base import Builtin, Nested, nested


@dataclass(frozen=True)
class _Part:
    number: int
    task: str
    needs: list[int]
    tools: list[str]
    split: bool


class Delegate(Builtin):
    of: Nested = "direct"
    """The technique for a part that needs no tools. One that does gets react."""
    parts: int = Field(4, ge=2, le=20)
    """The most parts in one split."""
    depth: int = Field(2, ge=1, le=5)
    """How often a problem may be split, counting the parts of parts."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        try:
            parts = await self._split(ctx, problem)
        except Unreadable:
            ctx.warn("The model gave no usable split, so the problem is taken whole.")
            parts = []
        if not parts:
            return await nested(ctx, self.of)(ctx, problem)

        results: dict[int, str | None] = {}
        waiting, share = list(parts), ctx.share(len(parts))
        async with ctx.scope(sparing=1).branches() as branches:

            def launch() -> None:
                for part in [p for p in waiting if all(results.get(n) for n in p.needs)]:
                    waiting.remove(part)
                    given = [(parts[n - 1].task, results[n]) for n in part.needs]
                    branches.start(
                        partial(self._solve, problem=problem, part=part, given=given), share
                    )

            launch()
            async for number, result in branches:
                results[number] = result
                launch()

        # A part that never ran, since one that it needs failed, failed too.
        outcomes = [{"task": part.task, "result": results.get(part.number)} for part in parts]
        for part in parts:
            if not results.get(part.number):
                ctx.warn(f"A part of the problem failed: {headline(part.task)}")
        told = [outcome | {"failed": not outcome["result"]} for outcome in outcomes]
        if not any(results.values()):
            return ctx.report(problem, parts=told)
        gathered = ctx.report(
            ctx.add(problem, "parts", ctx.prompt("parts", parts=told)), parts=told
        )
        return await candidate(ctx, gathered, ctx.prompt("combine", parts=gathered.text))

    async def _solve(
        self, ctx: Context, problem: Thought, part: _Part, given: list[tuple[str, str | None]]
    ) -> tuple[int, str | None]:
        technique: Technique = nested(ctx, "react" if part.tools else self.of)
        if part.split and self.depth > 1:
            technique = self.model_copy(update={"depth": self.depth - 1})
        ctx = ctx.about(tools=ctx.job.tools.only(part.tools))
        with ctx.until_spent():
            text = ctx.prompt("part", task=part.task, given=given)
            if is_answer(found := await aside(ctx, problem, text, technique)):
                return part.number, ctx.answer(found).text
        return part.number, None

    async def _split(self, ctx: Context, problem: Thought) -> list[_Part]:
        small = ctx.job.lead.abilities.small
        tools = await acting.offered(ctx, problem, may_edit=False)
        # A small model gives Python to every part, which then only prints its guess.
        needless = ("think", "python") if small else ("think",)
        names = [tool.name for tool in tools if tool.name not in needless]
        fields = {
            "task": schemas.text(240, small=small),
            "needs": schemas.many(
                schemas.one_of(list(range(1, self.parts + 1))), maxItems=self.parts
            ),
            **(
                {"tools": schemas.many(schemas.one_of(names), maxItems=len(names))} if names else {}
            ),
            # A small model, asked whether to split again, always says yes.
            **({"split": schemas.BOOLEAN} if self.depth > 1 and not small else {}),
        }

        def part(number: int, item: dict[str, Any], count: int) -> _Part:
            needs, wanted = (
                re.findall(r"[\w.-]+", replies.prose(item.get(key))) for key in ("needs", "tools")
            )
            others = [n for n in range(1, count + 1) if n != number and str(n) in needs]
            if not (task := replies.prose(item.get("task"))):
                raise Unreadable('Give each part its "task".')
            own = [name for name in names if name in wanted]
            return _Part(number, task, others, own, replies.flag(item.get("split")))

        def read(reply: str) -> list[_Part]:
            items = replies.json_object(reply, ["parts"])["parts"]
            if not isinstance(items, list):
                raise Unreadable('Give "parts" as a list.')
            items = [item if isinstance(item, dict) else {"task": item} for item in items]
            if len(items) > self.parts:
                ctx.warn(f"Only the first {self.parts} parts were taken. Raise delegate.parts.")
            items = items[: self.parts]
            return _in_order([part(n, item, len(items)) for n, item in enumerate(items, 1)])

        described = acting.described([tool for tool in tools if tool.name in names], small=small)
        question = ctx.prompt("split", most=self.parts, fields=fields, tools=described)
        listed = schemas.many(schemas.record("part", fields), maxItems=self.parts)
        schema = schemas.record("parts", {"parts": listed})
        return (await ctx.ask(problem, question, read, schema=schema)).value


def _in_order(parts: list[_Part]) -> list[_Part]:
    """If they need each other in a circle, the order in which they were listed decides."""
    try:
        TopologicalSorter({part.number: part.needs for part in parts}).prepare()
    except CycleError:
        return [replace(p, needs=[n for n in p.needs if n < p.number]) for p in parts]
    return parts
