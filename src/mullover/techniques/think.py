"""A closed loop: frame the problem, find out what is missing, act, verify; or stop and say why."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from pydantic import Field

from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import Unreadable
from mullover.search import acting
from mullover.search.candidates import aside, candidate
from mullover.search.context import Context
from mullover.search.critic import criticise
from mullover.search.standing import is_answer
from mullover.techniques.base import Builtin, nested
from mullover.tools.think import examine
from mullover.tools.tool import Observation, Spec

_CRITERIA = ("accuracy", "completeness")
_AT_ONCE = 3
_SPLIT = Spec(
    name="split",
    description="Have a self-contained part of the problem answered apart.",
    parameters=schemas.record("split", {"question": schemas.TEXT}),
)


@dataclass(frozen=True)
class _Note:
    parts: dict[str, str]
    calls: list[acting.Call]

    FIELDS = ("what", "learnt", "unknown", "how", "why", "where")

    @classmethod
    def read(cls, reply: str) -> Self:
        found = replies.json_object(reply, ["what"])
        calls = [acting.Call.of(item) for item in replies.objects(found.get("actions"))[:_AT_ONCE]]
        parts = {name: replies.prose(found.get(name)) for name in cls.FIELDS}
        return cls(parts, [] if replies.flag(found.get("enough")) else calls)

    def __str__(self) -> str:
        return "\n".join(f"{name.title()}: {text}" for name, text in self.parts.items() if text)


class Think(Builtin):
    attempts: int = Field(3, ge=1, le=20)
    """The failed attempts after which it stops, with nothing changed."""
    looks: int = Field(3, ge=0, le=20)
    """The most rounds of finding out, before each attempt."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        tools = [t for t in await acting.offered(ctx, problem, may_edit=False) if t.name != "think"]
        thought, notes, failures = problem, list[_Note](), list[tuple[str, str]]()
        for attempt in range(self.attempts):
            for looks_left in range(self.looks, -1, -1):
                offer = [*tools, _SPLIT] if looks_left else []
                thought, note = await _frame(ctx, thought, offer, failures)
                notes.append(note)
                if not (note.calls and looks_left):
                    break
                thought = await _find_out(ctx, thought, note.calls)

            question = ctx.prompt(
                "act", note=note, history=acting.history(ctx, thought), failures=failures
            )
            tried = await candidate(ctx.about(variant=ctx.job.variant + attempt), thought, question)
            try:
                critique = await criticise(ctx, tried, _CRITERIA)
            except Unreadable:
                ctx.warn("The answer could not be verified: the critique was unreadable.")
                return tried
            if critique.passes:
                return ctx.report(tried, attempts=attempt + 1)
            thought = critique.thought
            failures.append((headline(tried.text, 300), critique.findings))

        learnt, needs = (
            [n.parts[key] for n in notes if n.parts[key]] for key in ("learnt", "unknown")
        )
        facts = {"failures": failures, "learnt": list(dict.fromkeys(learnt)), "needs": needs[-1:]}
        ctx.warn("No attempt held up, so this is a report and not an answer. Nothing was changed.")
        report = ctx.add(problem, "report", ctx.prompt("report", **facts), data={"gave_up": True})
        return ctx.report(report, attempts=self.attempts, unsolved=True, **facts)


async def _frame(
    ctx: Context, parent: Thought, tools: list[Spec], failures: list[tuple[str, str]]
) -> tuple[Thought, _Note]:
    """State the problem, confirm what was found, and decide whether enough is known."""
    small = ctx.job.lead.abilities.small
    words = dict.fromkeys(_Note.FIELDS, schemas.text(160, small=small))
    fields = {name: words.pop(name) for name in ("what", "learnt", "unknown")}
    if tools:
        calls = schemas.many(
            acting.call_schema(tools, small=small), maxItems=1 if small else _AT_ONCE
        )
        fields |= {"enough": schemas.BOOLEAN, "actions": calls}
    question = ctx.prompt(
        "think",
        tools=acting.described(tools, small=small),
        history=acting.history(ctx, parent),
        failures=failures,
    )
    said = await ctx.ask(
        parent, question, _Note.read, schema=schemas.record("note", fields | words)
    )
    data = {"think": examine(str(said.value)).model_dump(mode="json")}
    return ctx.add(parent, "note", str(said.value), model=said.model, data=data), said.value


async def _find_out(ctx: Context, note: Thought, calls: list[acting.Call]) -> Thought:
    async def observe(ctx: Context, call: acting.Call) -> Observation:
        if call.tool != _SPLIT.name:
            return await acting.observe(ctx, note, call, may_edit=False)
        question = replies.prose(call.arguments.get("question"))
        found = await aside(ctx, note, question, nested(ctx, "direct")) if question else None
        answered = found and is_answer(found) and ctx.answer(found).text
        return Observation(text=answered or "No answer was found.", failed=not answered)

    thought = note
    for call, seen in zip(
        calls, await ctx.gather(partial(observe, call=c) for c in calls), strict=True
    ):
        thought = acting.record(ctx, thought, "", call, seen, note.model)
    return thought
