"""Calling tools by schema: how a call is asked for, read, made and recorded."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from mullover.core.text import headline, shorten
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import Unreadable
from mullover.search.context import Context
from mullover.tools.code import CodeTools
from mullover.tools.tool import Observation, Spec

ACTION = "action"
_PLAIN_TYPES = ("string", "integer", "number", "boolean")
_WRITTEN_OUT = re.compile(
    r"^\W*Action\W*: *\W*([\w.-]+)\W*?\s*(?:\W*Action Input\W*:|\()(.*)", re.I | re.M | re.S
)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, item: dict[str, Any]) -> Self:
        arguments = item.get("arguments") or {}
        if isinstance(arguments, str):
            arguments = {} if arguments.strip() == "{}" else replies.json_object(arguments)
        if not isinstance(item.get("tool"), str) or not isinstance(arguments, dict):
            raise Unreadable('An action is an object with a "tool" and its "arguments".')
        return cls(item["tool"], {k: value for k, value in arguments.items() if value is not None})

    def __str__(self) -> str:
        return f"{self.tool}({json.dumps(self.arguments, ensure_ascii=False)})"


def read_call(reply: str) -> tuple[str, Call]:
    """The reasoning and the first call. An observation or an answer made up after it is ignored."""
    if written := _WRITTEN_OUT.search(reply):
        with suppress(Unreadable):
            arguments = replies.json_object(written[2].partition("\nObservation")[0])
            return reply[: written.start()].strip(), Call(written[1], arguments)
    found = replies.json_object(reply, ["action", "tool"])
    (item, *_) = replies.objects(found.get("action")) or [found]
    return replies.prose(found.get("thought")), Call.of(item)


def call_schema(specs: Sequence[Spec], *, small: bool) -> schemas.Schema:
    def call(spec: Spec) -> schemas.Schema:
        fields = {"tool": schemas.one_of([spec.name]), "arguments": _closed(spec.parameters, small)}
        return schemas.record("call", fields)

    return schemas.either(list(map(call, specs)))


def _closed(parameters: schemas.Schema, small: bool) -> schemas.Schema:
    """In the form that strict decoding takes or, if they have none, as JSON text."""
    fields = {}
    for name, shape in parameters.get("properties", {}).items():
        kinds = [s.get("type") for s in shape.get("anyOf", [shape]) if s.get("type") != "null"]
        if len(kinds) != 1 or kinds[0] not in _PLAIN_TYPES:
            return schemas.TEXT
        plain = schemas.text(600, small=small) if kinds == ["string"] else {"type": kinds[0]}
        plain = schemas.one_of(shape["enum"]) if shape.get("enum") else plain
        optional = name not in parameters.get("required", ())
        fields[name] = schemas.either([plain, {"type": "null"}]) if optional else plain
    return schemas.record("arguments", fields)


def described(specs: Sequence[Spec], *, small: bool) -> list[str]:
    """A line for each tool. A small model gets only the first sentence about it."""

    def line(spec: Spec) -> str:
        about = " ".join(spec.description.split())
        shapes = spec.parameters.get("properties", {})
        simple = _closed(spec.parameters, small) is not schemas.TEXT
        named = (f"{name}: {shape.get('type', 'optional')}" for name, shape in shapes.items())
        signature = ", ".join(named) if simple else json.dumps(spec.parameters)
        return f"{spec.name}({signature}): {about.partition('. ')[0] if small else about}"

    return list(map(line, specs))


async def offered(ctx: Context, thought: Thought, *, may_edit: bool = True) -> list[Spec]:
    return await ctx.job.tools.specs(ctx, _code(ctx, thought, may_edit))


def record(
    ctx: Context, parent: Thought, why: str, call: Call, seen: Observation, model: str | None
) -> Thought:
    result = f"Error: {seen.text}" if seen.failed else seen.text or "(nothing)"
    return ctx.add(
        parent,
        ACTION,
        f"{why}\n{call}\n{shorten(result, 2000)}".strip(),
        model=model,
        action=call.tool,
        data={"why": why, "arguments": call.arguments, "observation": result} | seen.data,
        snapshot=seen.tree or parent.snapshot,
        evidence=seen.evidence,
    )


async def observe(
    ctx: Context, parent: Thought, call: Call, *, may_edit: bool = True
) -> Observation:
    """What the call returns. One that was made before, on the same code, is only pointed out."""
    for earlier in actions(ctx, parent):
        same = (earlier.action, earlier.data["arguments"]) == (call.tool, call.arguments)
        if same and earlier.snapshot == parent.snapshot:
            result = headline(earlier.data["observation"], 200)
            text = ctx.prompt("repeated", result=result)
            return Observation(text=text, failed=True, data={"repeated": True})
    return await ctx.job.tools.use(ctx, call.tool, call.arguments, _code(ctx, parent, may_edit))


def actions(ctx: Context, thought: Thought) -> list[Thought]:
    return [t for t in ctx.trail(thought).path if t.kind == ACTION and "observation" in t.data]


def history(ctx: Context, thought: Thought) -> list[tuple[str, Call, str]]:
    """Each action so far: why, the call, and as much of its result as there is room for."""
    taken = actions(ctx, thought)
    room = min(ctx.job.lead.abilities.context, 60_000) // (3 if ctx.job.small else 1)
    shown = []
    for action in reversed(taken):  # the latest matter most
        result = shorten(action.data["observation"], max(room // 2, 200))
        room -= len(result)
        shown.append(
            (action.data["why"], Call(action.action or "", action.data["arguments"]), result)
        )
    return shown[::-1]


def _code(ctx: Context, thought: Thought, may_edit: bool) -> CodeTools | None:
    job = ctx.job
    if not (job.repository and thought.snapshot):
        return None
    return CodeTools(job.repository, job.case, thought.snapshot, may_edit and not job.aside)
