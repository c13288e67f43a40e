"""A model's note on where it stands: what the problem is, what it lacks, and what to do next."""

from dataclasses import dataclass
from functools import partial

from mullover.context import Context
from mullover.context.selection import is_answer
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.search import acting
from mullover.search.candidates import aside
from mullover.tools.think import examine
from mullover.tools.tool import Observation, ToolSpec

SPLIT = ToolSpec(
    name="split",
    description="Have a self-contained part of the problem answered apart.",
    parameters=schemas.record("split", {"question": schemas.TEXT}),
)
_STANDING, _INTENT = ("what", "learnt", "unknown"), ("how", "why", "where")
_AT_ONCE = 3

Failure = tuple[str, str]
"""An attempt, and what was wrong with it."""


@dataclass(frozen=True)
class Note:
    thought: Thought
    learnt: str
    unknown: str
    calls: list[acting.ToolCall]
    """What to find out first. Empty when enough is known."""


async def frame(
    ctx: Context, parent: Thought, tools: list[ToolSpec], failures: list[Failure]
) -> Note:
    """State the problem, confirm what was found, and decide whether enough is known."""
    small = ctx.job.lead.abilities.small
    words = schemas.text(160, small=small)
    fields = dict.fromkeys(_STANDING, words)
    if tools:
        call, most = acting.call_schema(tools, small=small), 1 if small else _AT_ONCE
        fields |= {"enough": schemas.BOOLEAN, "actions": schemas.many(call, maxItems=most)}
    schema = schemas.record("note", fields | dict.fromkeys(_INTENT, words))

    described, history = acting.described(tools, small=small), acting.history(ctx, parent)
    question = ctx.prompt("think", tools=described, history=history, failures=failures)
    said = await ctx.ask(parent, question, _read, schema=schema)
    parts, calls = said.value
    text = "\n".join(f"{name.title()}: {part}" for name, part in parts.items() if part)
    data = {"think": examine(text).model_dump(mode="json")}
    thought = ctx.add(parent, "note", text, model=said.model, data=data)
    return Note(thought, parts["learnt"], parts["unknown"], calls if tools else [])


def _read(reply: str) -> tuple[dict[str, str], list[acting.ToolCall]]:
    found = replies.json_object(reply, ["what"])
    parts = {name: replies.prose(found.get(name)) for name in _STANDING + _INTENT}
    wanted = [] if replies.flag(found.get("enough")) else replies.objects(found.get("actions"))
    return parts, [acting.ToolCall.of(item) for item in wanted[:_AT_ONCE]]


async def find_out(ctx: Context, note: Note) -> Thought:
    """Make the note's calls, all at once, and record them in order."""
    thought = note.thought
    seen = await ctx.gather(partial(_observe, note=thought, call=call) for call in note.calls)
    for call, observation in zip(note.calls, seen, strict=True):
        thought = acting.record(ctx, thought, "", call, observation, note.thought.model)
    return thought


async def _observe(ctx: Context, note: Thought, call: acting.ToolCall) -> Observation:
    if call.tool != SPLIT.name:
        return await acting.observe(ctx, note, call, may_edit=False)
    question = replies.prose(call.arguments.get("question"))
    if question and is_answer(
        found := await aside(ctx, note, question, ctx.job.techniques["direct"])
    ):
        return Observation(text=ctx.answer(found).text)
    return Observation(text="No answer was found.", failed=True)
