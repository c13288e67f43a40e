"""ReAct (Yao et al., 2022): a thought, an action and an observation, until the model finishes."""

import json

from pydantic import Field

from mullover.core.model import Message
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import Unreadable
from mullover.search import acting
from mullover.search.context import Context, user
from mullover.techniques.base import Builtin
from mullover.tools.tool import Spec

FINISH = Spec(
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
        thought, loop, usable = problem, ctx.scope(sparing=1), tools
        with ctx.until_spent():
            for _ in range(self.steps):
                turns = [brief, *_transcript(ctx, thought)]
                said = await loop.ask(problem, turns, _read, schema=_schema(usable, small))
                why, call = said.value
                if call.tool == FINISH.name:
                    answer = replies.prose(call.arguments["answer"])
                    data = {"answer": answer} if len(answer.split()) <= 3 else {}
                    return ctx.add(
                        thought, "answer", answer, model=said.model, calls=said.calls, data=data
                    )
                seen = await acting.observe(loop, thought, call)
                thought = acting.record(loop, thought, why, call, seen, said.model)
                # A small model that has begun to repeat itself never stops, unless it has to.
                stuck = small and seen.data.get("repeated")
                usable = [tool for tool in usable if not (stuck and tool.name == call.tool)]

        question = ctx.prompt("best_effort", history=acting.history(ctx, thought))
        effort = await ctx.ask(problem, [user(question, ctx.prompt("direct"))], _effort)
        ctx.warn("ReAct reached a limit before it finished, so its answer is a best effort.")
        return ctx.report(
            ctx.add(thought, "answer", effort.value, model=effort.model), best_effort=True
        )


def _schema(tools: list[Spec], small: bool) -> schemas.Schema:
    why, action = schemas.sentence(200, small=small), acting.call_schema(tools, small=small)
    return schemas.record("step", {"thought": why, "action": action})


def _read(reply: str) -> tuple[str, acting.Call]:
    why, call = acting.read_call(reply)
    if call.tool == FINISH.name and not replies.prose(call.arguments.get("answer")):
        raise Unreadable('To finish, give the "answer" among the arguments.')
    return why, call


def _effort(reply: str) -> str:
    if reply.lstrip().startswith("{") and '"tool"' in reply:
        raise Unreadable("There are no tools any more. Answer in words.")
    return reply.strip()


def _transcript(ctx: Context, thought: Thought) -> list[Message]:
    """The actions so far as a conversation, which grows at its end and so stays in the cache."""
    turns = []
    for why, call, result in acting.history(ctx, thought):
        step = {"thought": why, "action": {"tool": call.tool, "arguments": call.arguments}}
        turns.append(Message(role="assistant", content=json.dumps(step, ensure_ascii=False)))
        turns.append(user(ctx.prompt("observation", result=result)))
    return [*turns[:-1], *(turn.model_copy(update={"shared": True}) for turn in turns[-1:])]
