"""A closed loop: frame the problem, find out what is missing, act, verify; or stop and say why."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field

from mullover.agent.loop import Agent
from mullover.agent.protocol import Output
from mullover.agent.state import AgentState
from mullover.agent.thoughts import record
from mullover.context import Context, user
from mullover.context.output import Reply, Text, bounded
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once, closing
from mullover.techniques.base import Builtin
from mullover.techniques.refine.critic import criticise
from mullover.techniques.think.splitting import agent_for
from mullover.techniques.verifying import verified
from mullover.tools.think import examine

_CRITERIA = ("accuracy", "completeness")
_prompt = prompts_beside(__file__)

_Short = Annotated[Text, bounded(maxLength=160)]


class Note(Reply):
    what: _Short
    learnt: _Short = ""
    unknown: _Short = ""
    how: _Short = ""
    why: _Short = ""
    where: _Short = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Accept prose too, since only models and people read a note."""
        try:
            return super().parse(text)
        except ParseError:
            if not text.strip():
                raise
            return cls(what=text.strip())

    def __str__(self) -> str:
        return "\n".join(f"{name.title()}: {part}" for name, part in self if part)


class Think(Builtin):
    attempts: int = Field(3, ge=1, le=20)
    """The failed attempts after which it stops, with nothing changed."""
    looks: int = Field(3, ge=0, le=20)
    """The most rounds of tool calls, before each attempt."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        agent = await agent_for(ctx, problem, Output(Note.parse, Note.shape()), self.looks)
        state = AgentState((user(_prompt("think")),), problem.snapshot)
        thought, notes, failures = problem, list[Note](), list[tuple[str, str]]()

        for attempt in range(self.attempts):
            note, turns = await agent.run(ctx, state, self.looks)
            for turn in turns:
                thought = record(ctx, thought, turn)
            notes.append(note)
            state, reply = turns[-1].state, turns[-1].reply
            data = {"think": examine(str(note)).model_dump(mode="json")}
            noted = ctx.add(thought, "note", str(note), model=reply.model, data=data)

            tried = await _act(ctx.with_job(variant=ctx.job.variant + attempt), agent, state, noted)
            try:
                critique = await criticise(ctx, tried, _CRITERIA)
            except ParseError:
                ctx.warn("The answer could not be verified: the critique was unreadable.")
                return tried
            if critique.passes:
                return ctx.report(tried, attempts=attempt + 1)
            thought, summary = critique.thought, headline(tried.text, 300)
            failures.append((summary, critique.text))
            state = state.fork(_prompt("failed", attempt=summary, fault=critique.text))
        return _give_up(ctx, problem, notes, failures)


async def _act(ctx: Context, agent: Agent[Any], state: AgentState, note: Thought) -> Thought:
    """Answer in a fork of the conversation, which has the tools' results."""
    if ctx.job.wants_patch:
        return await answer_once(ctx, note)
    writer = replace(agent, model=ctx.job.lead, output=Output(str.strip))
    instruction = "Now solve the problem, in words and without tools.", closing(ctx, note)
    turn = await writer.step(ctx, state.fork(*instruction), only=())
    answer = ctx.add(note, "answer", turn.answer or "", model=turn.reply.model)
    return await verified(ctx, answer) if ctx.job.requirements.has_verifier else answer


def _give_up(
    ctx: Context, problem: Thought, notes: list[Note], failures: list[tuple[str, str]]
) -> Thought:
    learnt = list(dict.fromkeys(note.learnt for note in notes if note.learnt))
    needs = [note.unknown for note in notes if note.unknown][-1:]
    facts = {"failures": failures, "learnt": learnt, "needs": needs}
    ctx.warn("No attempt held up, so this is a report and not an answer. Nothing was changed.")
    report = ctx.add(problem, "report", _prompt("report", **facts), data={"gave_up": True})
    return ctx.report(report, attempts=len(failures), unsolved=True, **facts)
