"""Calling tools by schema: how a call is asked for, read, made and recorded."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from mullover.context import Context
from mullover.core.text import headline, shorten
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import ParseError
from mullover.tools.code import CodeTools
from mullover.tools.tool import Observation, ToolSpec

ACTION = "action"
_PLAIN_TYPES = ("string", "integer", "number", "boolean")
_KEYS = ("action", "tool")
_LINE, _COLON = r"^[^\w\n]*", r"[^\w:]*:"
_WRITTEN_OUT = re.compile(
    rf"{_LINE}Action{_COLON}\W*(\w[\w.-]{{0,200}})(?:\W+Action Input{_COLON}|[^\w(]*\()(.*)",
    re.I | re.M | re.S,
)
_OBSERVATION = re.compile(rf"\n{_LINE}Observation{_COLON}", re.M)
_FINAL = re.compile(rf"{_LINE}Final Answer{_COLON}(.+)", re.I | re.M | re.S)


@dataclass(frozen=True)
class ToolCall:
    tool: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, item: dict[str, Any]) -> Self:
        arguments = item.get("arguments") or {}
        if isinstance(arguments, str):
            arguments = {} if arguments.strip() == "{}" else replies.json_object(arguments)
        if not isinstance(item.get("tool"), str) or not isinstance(arguments, dict):
            raise ParseError('An action is an object with a "tool" and its "arguments".')
        return cls(item["tool"], arguments)

    def __str__(self) -> str:
        return f"{self.tool}({json.dumps(self.arguments, ensure_ascii=False)})"


def read_call(reply: str) -> tuple[str, ToolCall]:
    """The reasoning and the first call. An observation or an answer made up after it is ignored."""
    reply = _OBSERVATION.split(reply, maxsplit=1)[0]
    if written := _WRITTEN_OUT.search(reply):
        arguments = written[2] if re.search(r"\w", written[2]) else "{}"
        return reply[: written.start()].strip(), ToolCall.of(
            {"tool": written[1], "arguments": arguments}
        )
    if (final := _FINAL.search(reply)) and not _acts(reply[: final.start()]):
        return reply[: final.start()].strip(), ToolCall("finish", {"answer": final[1].strip()})
    found = replies.json_object(reply, _KEYS)
    (item, *_) = replies.objects(found.get("action")) or [{"tool": found.get("action")} | found]
    return replies.prose(found.get("thought")), ToolCall.of(item)


def _acts(text: str) -> bool:
    """Whether it holds a call in JSON, or is the start of one."""
    with suppress(ParseError):
        return bool(replies.json_object(text, _KEYS))
    return text.lstrip().startswith(("{", "```"))


def call_schema(specs: Sequence[ToolSpec], *, small: bool) -> schemas.Schema:
    def call(spec: ToolSpec) -> schemas.Schema:
        fields = {"tool": schemas.one_of([spec.name]), "arguments": _closed(spec.parameters, small)}
        return schemas.record("call", fields)

    return schemas.either(list(map(call, specs)))


def _closed(parameters: schemas.Schema, small: bool) -> schemas.Schema:
    """In the form that strict decoding takes or, if they have none, as JSON text."""
    fields = {}
    for name, shape in parameters.get("properties", {}).items():
        if not (plain := _plain(shape)):
            return schemas.TEXT
        plain = schemas.text(600, small=small) if plain == schemas.TEXT else plain
        optional = name not in parameters.get("required", ()) or "anyOf" in shape
        fields[name] = schemas.either([plain, {"type": "null"}]) if optional else plain
    return schemas.record("arguments", fields)


def _plain(shape: schemas.Schema) -> schemas.Schema | None:
    """Its type and choices, if it is one simple value or null."""
    kinds = [kind for kind in shape.get("anyOf", [shape]) if kind.get("type") != "null"]
    if len(kinds) != 1 or kinds[0].get("type") not in _PLAIN_TYPES:
        return None
    return {key: value for key, value in kinds[0].items() if key in ("type", "enum")}


def described(specs: Sequence[ToolSpec], *, small: bool) -> list[str]:
    """A line for each tool. A small model gets only the first sentence about it."""

    def parameter(spec: ToolSpec, name: str, shape: schemas.Schema) -> str:
        plain, optional = _plain(shape) or {}, name not in spec.parameters.get("required", ())
        kind = " | ".join(map(json.dumps, plain["enum"])) if "enum" in plain else plain["type"]
        return f"{name}{'?' * optional}: {kind}"

    def line(spec: ToolSpec) -> str:
        about, shapes = " ".join(spec.description.split()), spec.parameters.get("properties", {})
        signature = json.dumps(spec.parameters)
        if all(map(_plain, shapes.values())):
            signature = ", ".join(parameter(spec, name, shape) for name, shape in shapes.items())
        return f"{spec.name}({signature}): {about.partition('. ')[0] if small else about}"

    return list(map(line, specs))


async def offered(ctx: Context, thought: Thought, *, may_edit: bool = True) -> list[ToolSpec]:
    return await ctx.job.tools.specs(ctx, _code(ctx, thought, may_edit))


def record(
    ctx: Context, parent: Thought, why: str, call: ToolCall, seen: Observation, model: str | None
) -> Thought:
    result = f"Error: {seen.text}" if seen.failed else seen.text or "(nothing)"
    facts = {"why": why, "arguments": call.arguments, "observation": result}
    return ctx.add(
        parent,
        ACTION,
        f"{why}\n{call}\n{shorten(result, 2000)}".strip(),
        model=model,
        action=call.tool,
        data=facts | {"failed": seen.failed, "result": seen.text} | seen.data,
        snapshot=seen.tree or parent.snapshot,
        evidence=seen.evidence,
    )


async def observe(
    ctx: Context, parent: Thought, call: ToolCall, *, may_edit: bool = True
) -> Observation:
    """What the call returns. It is not made again straight after it has worked."""
    taken = [(ToolCall(t.action or "", t.data["arguments"]), t) for t in actions(ctx, parent)]
    earlier = [thought for made, thought in taken if made == call]
    if taken and taken[-1][0] == call and not (last := earlier[-1]).data["failed"]:
        seen = Observation(text=last.data["result"])
    else:
        seen = await ctx.job.tools.use(ctx, call.tool, call.arguments, _code(ctx, parent, may_edit))
    repeated = any(thought.data["result"] == seen.text for thought in earlier)
    data = seen.data | {"result": seen.text, "repeated": repeated}
    text = ctx.prompt("repeated", result=headline(seen.text, 300)) if repeated else seen.text
    return seen.model_copy(update={"text": text, "data": data})


def actions(ctx: Context, thought: Thought) -> list[Thought]:
    return [t for t in ctx.trajectory(thought).path if t.kind == ACTION and "observation" in t.data]


def history(ctx: Context, thought: Thought) -> list[tuple[str, ToolCall, str]]:
    """Each action so far: why, the call, and as much of its result as there is room for."""
    taken = actions(ctx, thought)
    room = min(ctx.job.lead.abilities.context, 60_000) // (3 if ctx.job.small else 1)
    shown = []
    for action in reversed(taken):  # the latest matter most
        result = shorten(action.data["observation"], max(room // 2, 200))
        room -= len(result)
        shown.append(
            (action.data["why"], ToolCall(action.action or "", action.data["arguments"]), result)
        )
    return shown[::-1]


def _code(ctx: Context, thought: Thought, may_edit: bool) -> CodeTools | None:
    job = ctx.job
    if not (job.repository and thought.snapshot):
        return None
    return CodeTools(job.repository, job.case, thought.snapshot, may_edit and not job.aside)
