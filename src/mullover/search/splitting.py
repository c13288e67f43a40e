"""Asking a model to split a problem into parts."""

import re
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from mullover.context import Context
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import ParseError
from mullover.search import acting


@dataclass(frozen=True)
class Part:
    number: int
    """From 1."""
    task: str
    needs: list[int]
    tools: list[str]
    divisible: bool


async def split(ctx: Context, problem: Thought, most: int, *, again: bool) -> list[Part]:
    """No parts, if it is simple or the reply is of no use. `again` allows parts of parts."""
    small = ctx.job.lead.abilities.small
    # A small model would split every part again, and give each Python to print its guess with.
    needless = ("think", "python") if small else ("think",)
    offered = await acting.offered(ctx, problem, may_edit=False)
    tools = [tool for tool in offered if tool.name not in needless]
    names = [tool.name for tool in tools]

    numbers = schemas.many(schemas.one_of(list(range(1, most + 1))), maxItems=most)
    fields = {"task": schemas.text(240, small=small), "needs": numbers}
    if names:
        fields["tools"] = schemas.many(schemas.one_of(names), maxItems=len(names))
    if again and not small:
        fields["split"] = schemas.BOOLEAN
    listed = schemas.many(schemas.record("part", fields), maxItems=most)
    schema = schemas.record("parts", {"parts": listed})

    described = acting.described(tools, small=small)
    question = ctx.prompt("split", most=most, fields=fields, tools=described)
    try:
        items = (await ctx.ask(problem, question, _read, schema=schema)).value
    except ParseError:
        ctx.warn("The model gave no usable split, so the problem is taken whole.")
        return []
    if len(items) > most:
        ctx.warn(f"Only the first {most} parts were taken. Raise delegate.parts.")
    taken = dict(enumerate(items[:most], 1))
    parts = [
        Part(
            number,
            replies.prose(item["task"]),
            needs=[n for n in taken if n != number and str(n) in _words(item.get("needs"))],
            tools=[name for name in names if name in _words(item.get("tools"))],
            divisible=again and replies.flag(item.get("split")),
        )
        for number, item in taken.items()
    ]
    return _in_order(parts)


def _read(reply: str) -> list[dict[str, Any]]:
    listed = replies.json_object(reply, ["parts"])["parts"]
    if not isinstance(listed, list):
        raise ParseError('Give "parts" as a list.')
    items = [item if isinstance(item, dict) else {"task": item} for item in listed]
    if not all(replies.prose(item.get("task")) for item in items):
        raise ParseError('Give each part its "task".')
    return items


def _words(value: object) -> list[str]:
    return re.findall(r"[\w.-]+", replies.prose(value))


def _in_order(parts: list[Part]) -> list[Part]:
    """If they need each other in a circle, the order in which they were listed decides."""
    try:
        TopologicalSorter({part.number: part.needs for part in parts}).prepare()
    except CycleError:
        return [replace(p, needs=[n for n in p.needs if n < p.number]) for p in parts]
    return parts
