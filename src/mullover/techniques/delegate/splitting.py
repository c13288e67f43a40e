"""Asking a model to split a problem into parts."""

import re
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import BeforeValidator

from mullover.agent.loop import code_tools
from mullover.agent.signatures import describe
from mullover.context import Context
from mullover.context.output import Flag, Hint, Reply, Text, bare_as, bounded, one_of
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError, prose
from mullover.tasks.templates import prompts_beside

_Words = Annotated[list[str], BeforeValidator(lambda value: re.findall(r"[\w.-]+", prose(value)))]
_prompt = prompts_beside(__file__)


class PartReply(Reply, title="part"):
    task: Annotated[Text, bounded(maxLength=240)] = ""
    needs: _Words = []
    tools: _Words = []
    split: Flag = False

    def model_post_init(self, _: object) -> None:
        if not self.task:
            raise ParseError('Give each part its "task".')


class SplitReply(Reply, title="parts"):
    feedback = 'Give "parts" as a list.'

    parts: list[Annotated[PartReply, bare_as("task")]]


@dataclass(frozen=True)
class Subproblem:
    number: int
    """From 1."""
    task: str
    needs: list[int]
    tools: list[str]
    divisible: bool


async def split(ctx: Context, problem: Thought, most: int, *, again: bool) -> list[Subproblem]:
    """Return the parts: none if it is simple, or the reply unusable. `again` allows subparts."""
    profile = ctx.job.lead.profile
    # With basic tool use, a model splits every part again, and gives each Python to print a guess.
    full = profile.tool_style == "full"
    needless = ("think",) if full else ("think", "python")
    available = await ctx.job.tools.specs(ctx, code_tools(ctx, problem.snapshot))
    tools = [tool for tool in available if tool.name not in needless]
    names, recursive = [tool.name for tool in tools], again and full
    schema = SplitReply.shape(
        parts=Hint(maxItems=most),
        needs=Hint(items=one_of(range(1, most + 1)), maxItems=most),
        tools=Hint(items=one_of(names), maxItems=len(names)) if names else None,
        split={} if recursive else None,
    )
    question = _prompt("split", most=most, recursive=recursive, tools=describe(tools, profile))
    try:
        listed = (await ctx.ask(problem, question, SplitReply, schema=schema)).value.parts
    except ParseError:
        ctx.warn("The model gave no usable split, so the problem is taken whole.")
        return []
    if len(listed) > most:
        ctx.warn(f"Only the first {most} parts were taken. Raise delegate.parts.")
    taken = dict(enumerate(listed[:most], 1))
    parts = [
        Subproblem(
            number,
            part.task,
            needs=[n for n in taken if n != number and str(n) in part.needs],
            tools=[name for name in names if name in part.tools],
            divisible=again and part.split,
        )
        for number, part in taken.items()
    ]
    return _without_cycles(parts)


def _without_cycles(parts: list[Subproblem]) -> list[Subproblem]:
    """If the parts need each other in a circle, let the order of the list decide."""
    try:
        TopologicalSorter({part.number: part.needs for part in parts}).prepare()
    except CycleError:
        return [replace(p, needs=[n for n in p.needs if n < p.number]) for p in parts]
    return parts
