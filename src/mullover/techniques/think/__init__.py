"""A closed loop: frame the problem, find out what is missing, act, verify; or stop and say why."""

from pydantic import Field

from mullover.agent import actions
from mullover.context import Context
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once
from mullover.techniques.base import Builtin
from mullover.techniques.refine.critic import criticise
from mullover.techniques.think.notes import SPLIT, FailedAttempt, Note, find_out, take_note

_CRITERIA = ("accuracy", "completeness")
_prompt = prompts_beside(__file__)


class Think(Builtin):
    attempts: int = Field(3, ge=1, le=20)
    """The failed attempts after which it stops, with nothing changed."""
    looks: int = Field(3, ge=0, le=20)
    """The most rounds of tool calls, before each attempt."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        available = await actions.available(ctx, problem, may_edit=False)
        tools = [*(tool for tool in available if tool.name != "think"), SPLIT]
        thought, notes, failures = problem, list[Note](), list[FailedAttempt]()
        for attempt in range(self.attempts):
            for looks_left in range(self.looks, -1, -1):
                notes.append(
                    note := await take_note(ctx, thought, tools if looks_left else [], failures)
                )
                if not note.calls:
                    break
                thought = await find_out(ctx, note)

            tried = await _act(
                ctx.with_job(variant=ctx.job.variant + attempt), note.thought, failures
            )
            try:
                critique = await criticise(ctx, tried, _CRITERIA)
            except ParseError:
                ctx.warn("The answer could not be verified: the critique was unreadable.")
                return tried
            if critique.passes:
                return ctx.report(tried, attempts=attempt + 1)
            thought = critique.thought
            failures.append((headline(tried.text, 300), critique.text))
        return _give_up(ctx, problem, notes, failures)


async def _act(ctx: Context, note: Thought, failures: list[FailedAttempt]) -> Thought:
    history = actions.history(ctx, note)
    question = _prompt("act", note=note.text, history=history, failures=failures)
    return await answer_once(ctx, note, question)


def _give_up(
    ctx: Context, problem: Thought, notes: list[Note], failures: list[FailedAttempt]
) -> Thought:
    learnt = list(dict.fromkeys(note.learnt for note in notes if note.learnt))
    needs = [note.unknown for note in notes if note.unknown][-1:]
    facts = {"failures": failures, "learnt": learnt, "needs": needs}
    ctx.warn("No attempt held up, so this is a report and not an answer. Nothing was changed.")
    report = ctx.add(problem, "report", _prompt("report", **facts), data={"gave_up": True})
    return ctx.report(report, attempts=len(failures), unsolved=True, **facts)
