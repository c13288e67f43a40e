"""ReAct (Yao et al., 2022): a thought, an action and an observation, until the model finishes."""

import json
from contextlib import suppress
from typing import Any

from pydantic import Field

from mullover.agent import actions
from mullover.agent.calls import ToolCall, call_schema, describe, parse_call
from mullover.context import Context, user
from mullover.context.output import STRING, Schema, object_of, sentence
from mullover.core.model import Message, ToolSpec
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.runtime.pool import ParsedReply
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once, closing
from mullover.techniques.base import Builtin

FINISH = ToolSpec(
    name="finish",
    description="Give the final answer, in the language of the problem.",
    parameters=object_of("finish", {"answer": STRING}),
)

_prompt = prompts_beside(__file__)


class React(Builtin):
    steps: int = Field(10, ge=1, le=200)
    """The most actions to take."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        profile = ctx.job.lead.profile
        tools = [*await actions.available(ctx, problem), FINISH]
        brief = user(_prompt("react", tools=describe(tools, profile)))
        thought, loop, usable = problem, ctx.scope(reserve_calls=1), tools
        with ctx.until_spent(), suppress(ParseError):
            for _ in range(self.steps):
                turns = [brief, *_transcript(ctx, thought)]
                reply = await loop.ask(problem, turns, _parse, schema=_schema(usable))
                why, call = reply.value
                if call.tool == FINISH.name:
                    return _answer(ctx, thought, replies.prose(call.arguments["answer"]), reply)
                seen = await actions.observe(loop, thought, call)
                thought = actions.record(loop, thought, why, call, seen, reply.model)
                # With basic tool use, a model that repeats itself never stops, unless it has to.
                if profile.tool_style == "basic" and seen.data["repeated"]:
                    others = [tool for tool in usable if tool.name != call.tool]
                    usable = others if seen.failed else [FINISH]

        ctx.warn("ReAct did not come to a finish, so its answer is a best effort.")
        return ctx.report(await _best_effort(ctx, thought), best_effort=True)


async def _best_effort(ctx: Context, thought: Thought) -> Thought:
    if ctx.job.wants_patch:  # Words are no answer then: the edits so far are, or else a last patch.
        if thought.snapshot != ctx.job.failure.tree:
            return ctx.add(
                thought, "answer", "The edits made so far.", model=thought.model, calls=()
            )
        return await answer_once(ctx, thought)

    def parse(reply: str) -> str:
        if not reply.lstrip().startswith("{"):
            return reply.strip()
        if (call := _parse(reply)[1]).tool != FINISH.name:
            raise ParseError("There are no tools any more. Answer in words.")
        return replies.prose(call.arguments["answer"])

    question = _prompt("best_effort", history=actions.history(ctx, thought))
    reply = await ctx.ask(thought, [user(question, closing(ctx, thought))], parse)
    return _answer(ctx, thought, reply.value, reply)


def _answer(ctx: Context, parent: Thought, text: str, reply: ParsedReply[Any]) -> Thought:
    short = replies.final_answer(text) or (text if len(text.split()) <= 3 else None)
    return ctx.add(
        parent, "answer", text, model=reply.model, calls=reply.calls, data={"answer": short}
    )


def _schema(tools: list[ToolSpec]) -> Schema:
    return object_of("step", {"thought": STRING | sentence(200), "action": call_schema(tools)})


def _parse(reply: str) -> tuple[str, ToolCall]:
    why, call = parse_call(reply)
    if call.tool == FINISH.name and not replies.prose(call.arguments.get("answer")):
        raise ParseError('To finish, give the "answer" among the arguments.')
    return why, call


def _transcript(ctx: Context, thought: Thought) -> list[Message]:
    """Return the actions so far as a conversation. It grows at its end, so it stays cached."""
    turns = []
    for why, call, result in actions.history(ctx, thought):
        step = {"thought": why, "action": {"tool": call.tool, "arguments": call.arguments}}
        turns.append(Message(role="assistant", content=json.dumps(step, ensure_ascii=False)))
        turns.append(user(_prompt("observation", result=result)))
    return [*turns[:-1], *(turn.model_copy(update={"shared": True}) for turn in turns[-1:])]
