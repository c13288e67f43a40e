"""ReAct (Yao et al., 2022): a thought, an action and an observation, until the model finishes."""

import json
from contextlib import suppress
from typing import Any

from pydantic import Field

from mullover.context import Context, user
from mullover.core.model import Message
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.pool import ParsedReply
from mullover.runtime.replies import ParseError
from mullover.search import acting
from mullover.search.candidates import candidate, closing
from mullover.techniques.base import Builtin
from mullover.tools.tool import ToolSpec

FINISH = ToolSpec(
    name="finish",
    description="Give the final answer, in the language of the problem.",
    parameters=schemas.record("finish", {"answer": schemas.TEXT}),
)


class React(Builtin):
    steps: int = Field(10, ge=1, le=200)
    """The most actions to take."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        small = ctx.job.lead.abilities.small
        tools = [*await acting.offered(ctx, problem), FINISH]
        brief = user(ctx.prompt("react", tools=acting.described(tools, small=small)))
        thought, loop, usable = problem, ctx.scope(reserve_calls=1), tools
        with ctx.until_spent(), suppress(ParseError):
            for _ in range(self.steps):
                turns = [brief, *_transcript(ctx, thought)]
                said = await loop.ask(problem, turns, _read, schema=_schema(usable, small))
                why, call = said.value
                if call.tool == FINISH.name:
                    return _answer(ctx, thought, replies.prose(call.arguments["answer"]), said)
                seen = await acting.observe(loop, thought, call)
                thought = acting.record(loop, thought, why, call, seen, said.model)
                # A small model that has begun to repeat itself never stops, unless it has to.
                if small and seen.data["repeated"]:
                    others = [tool for tool in usable if tool.name != call.tool]
                    usable = others if seen.failed else [FINISH]

        ctx.warn("ReAct did not come to a finish, so its answer is a best effort.")
        return ctx.report(await _best_effort(ctx, thought), best_effort=True)


async def _best_effort(ctx: Context, thought: Thought) -> Thought:
    if ctx.job.checked:  # Words are no answer then: the edits so far are, or else a last patch.
        if thought.snapshot != ctx.job.case.tree:
            return ctx.add(
                thought, "answer", "The edits made so far.", model=thought.model, calls=()
            )
        return await candidate(ctx, thought)

    def read(reply: str) -> str:
        if not reply.lstrip().startswith("{"):
            return reply.strip()
        if (call := _read(reply)[1]).tool != FINISH.name:
            raise ParseError("There are no tools any more. Answer in words.")
        return replies.prose(call.arguments["answer"])

    question = ctx.prompt("best_effort", history=acting.history(ctx, thought))
    said = await ctx.ask(thought, [user(question, closing(ctx, thought))], read)
    return _answer(ctx, thought, said.value, said)


def _answer(ctx: Context, parent: Thought, text: str, said: ParsedReply[Any]) -> Thought:
    short = replies.final_answer(text) or (text if len(text.split()) <= 3 else None)
    return ctx.add(
        parent, "answer", text, model=said.model, calls=said.calls, data={"answer": short}
    )


def _schema(tools: list[ToolSpec], small: bool) -> schemas.Schema:
    why, action = schemas.sentence(200, small=small), acting.call_schema(tools, small=small)
    return schemas.record("step", {"thought": why, "action": action})


def _read(reply: str) -> tuple[str, acting.ToolCall]:
    why, call = acting.read_call(reply)
    if call.tool == FINISH.name and not replies.prose(call.arguments.get("answer")):
        raise ParseError('To finish, give the "answer" among the arguments.')
    return why, call


def _transcript(ctx: Context, thought: Thought) -> list[Message]:
    """The actions so far as a conversation, which grows at its end and so stays in the cache."""
    turns = []
    for why, call, result in acting.history(ctx, thought):
        step = {"thought": why, "action": {"tool": call.tool, "arguments": call.arguments}}
        turns.append(Message(role="assistant", content=json.dumps(step, ensure_ascii=False)))
        turns.append(user(ctx.prompt("observation", result=result)))
    return [*turns[:-1], *(turn.model_copy(update={"shared": True}) for turn in turns[-1:])]
