"""A closed loop: frame the problem, find out what is missing, act, verify; or stop and say why."""

from pydantic import Field

from mullover.context import Context
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError
from mullover.search import acting
from mullover.search.candidates import candidate
from mullover.search.critic import criticise
from mullover.search.notes import SPLIT, Failure, Note, find_out, frame
from mullover.techniques.base import Builtin

_CRITERIA = ("accuracy", "completeness")


class Think(Builtin):
    attempts: int = Field(3, ge=1, le=20)
    """The failed attempts after which it stops, with nothing changed."""
    looks: int = Field(3, ge=0, le=20)
    """The most rounds of finding out, before each attempt."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        offered = await acting.offered(ctx, problem, may_edit=False)
        tools = [*(tool for tool in offered if tool.name != "think"), SPLIT]
        thought, notes, failures = problem, list[Note](), list[Failure]()
        for attempt in range(self.attempts):
            for looks_left in range(self.looks, -1, -1):
                notes.append(
                    note := await frame(ctx, thought, tools if looks_left else [], failures)
                )
                if not note.calls:
                    break
                thought = await find_out(ctx, note)

            tried = await _act(ctx.about(variant=ctx.job.variant + attempt), note.thought, failures)
            try:
                critique = await criticise(ctx, tried, _CRITERIA)
            except ParseError:
                ctx.warn("The answer could not be verified: the critique was unreadable.")
                return tried
            if critique.passes:
                return ctx.report(tried, attempts=attempt + 1)
            thought = critique.thought
            failures.append((headline(tried.text, 300), critique.findings))
        return _give_up(ctx, problem, notes, failures)


async def _act(ctx: Context, note: Thought, failures: list[Failure]) -> Thought:
    history = acting.history(ctx, note)
    question = ctx.prompt("act", note=note.text, history=history, failures=failures)
    return await candidate(ctx, note, question)


def _give_up(ctx: Context, problem: Thought, notes: list[Note], failures: list[Failure]) -> Thought:
    learnt = list(dict.fromkeys(note.learnt for note in notes if note.learnt))
    needs = [note.unknown for note in notes if note.unknown][-1:]
    facts = {"failures": failures, "learnt": learnt, "needs": needs}
    ctx.warn("No attempt held up, so this is a report and not an answer. Nothing was changed.")
    report = ctx.add(problem, "report", ctx.prompt("report", **facts), data={"gave_up": True})
    return ctx.report(report, attempts=len(failures), unsolved=True, **facts)
