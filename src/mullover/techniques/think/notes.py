"""A model's note on where it stands: what the problem is, what it lacks, and what to do next."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from mullover.agent import actions
from mullover.agent.calls import ToolCall, call_schema, describe
from mullover.context import Context
from mullover.context.output import STRING, Flag, Hint, Items, Reply, Text, bounded, object_of
from mullover.context.selection import is_answer
from mullover.core.model import ToolSpec
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.tasks.templates import prompts_beside
from mullover.tools.think import examine
from mullover.tools.tool import Observation

SPLIT = ToolSpec(
    name="split",
    description="Have a self-contained part of the problem answered separately.",
    parameters=object_of("split", {"question": STRING}),
)
_AT_ONCE = 3
_prompt = prompts_beside(__file__)

FailedAttempt = tuple[str, str]
"""An attempt, and what was wrong with it."""
_Short = Annotated[Text, bounded(maxLength=160)]


class NoteReply(Reply, title="note"):
    what: _Short
    learnt: _Short = ""
    unknown: _Short = ""
    enough: Flag = False
    actions: Items[Any] = []
    how: _Short = ""
    why: _Short = ""
    where: _Short = ""


@dataclass(frozen=True)
class Note:
    thought: Thought
    learnt: str
    unknown: str
    calls: list[ToolCall]
    """What to find out first. Empty when enough is known."""


async def take_note(
    ctx: Context, parent: Thought, tools: list[ToolSpec], failures: list[FailedAttempt]
) -> Note:
    """State the problem, confirm what was found, and decide whether enough is known."""
    profile, schema = ctx.job.lead.profile, NoteReply.shape(enough=None, actions=None)
    if tools:
        most = _AT_ONCE if profile.tool_style == "full" else 1
        schema = NoteReply.shape(actions=Hint(items=call_schema(tools), maxItems=most))
    history = actions.history(ctx, parent)
    question = _prompt("think", tools=describe(tools, profile), history=history, failures=failures)
    reply = await ctx.ask(parent, question, _parse, schema=schema)

    note, calls = reply.value
    parts = note.model_dump(exclude={"enough", "actions"})
    text = "\n".join(f"{name.title()}: {part}" for name, part in parts.items() if part)
    data = {"think": examine(text).model_dump(mode="json")}
    thought = ctx.add(parent, "note", text, model=reply.model, data=data)
    return Note(thought, note.learnt, note.unknown, calls if tools else [])


def _parse(reply: str) -> tuple[NoteReply, list[ToolCall]]:
    note = NoteReply.parse(reply)
    return note, [] if note.enough else list(map(ToolCall.of, note.actions[:_AT_ONCE]))


async def find_out(ctx: Context, note: Note) -> Thought:
    """Make the note's calls, all at once, and record them in order."""
    thought = note.thought
    seen = await ctx.gather(partial(_observe, note=thought, call=call) for call in note.calls)
    for call, observation in zip(note.calls, seen, strict=True):
        thought = actions.record(ctx, thought, "", call, observation, note.thought.model)
    return thought


async def _observe(ctx: Context, note: Thought, call: ToolCall) -> Observation:
    if call.tool != SPLIT.name:
        return await actions.observe(ctx, note, call, may_edit=False)
    question, direct = replies.prose(call.arguments.get("question")), ctx.job.techniques["direct"]
    if question and is_answer(found := await ctx.solve_part(note, question, direct)):
        return Observation(text=ctx.answer(found).text)
    return Observation(text="No answer was found.", failed=True)
