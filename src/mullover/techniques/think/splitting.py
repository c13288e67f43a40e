"""The tool `split`: a question is answered in a fresh conversation, which may split it again."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from mullover.agent.loop import Agent, code_tools
from mullover.agent.protocol import Output
from mullover.agent.state import AgentState
from mullover.agent.thoughts import record
from mullover.context import Context, user
from mullover.context.output import STRING, object_of
from mullover.core.model import ToolSpec
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError, prose
from mullover.tasks.templates import prompts_beside
from mullover.tools.tool import Observation

T = TypeVar("T")

_DEEPEST, _MOST_PARTS = 2, 3
_CALLS_TO_FINISH = 3
"""What a part leaves of the budget: for a note, an answer and its critique."""
_SPLIT = ToolSpec(
    name="split",
    description=(
        "Have a large, self-contained part of the problem answered separately, with these tools. "
        f"Whoever takes it sees only your question, so put every fact in. At most {_MOST_PARTS}."
    ),
    parameters=object_of("split", {"question": STRING}),
)
_prompt = prompts_beside(__file__)


async def agent_for(
    ctx: Context, problem: Thought, output: Output[T], looks: int, depth: int = 0
) -> Agent[T]:
    """Return an agent with the run's tools and, unless it is too deep already, with `split`."""
    model, toolbox = ctx.job.lead, ctx.job.tools
    available = await toolbox.specs(ctx, code_tools(ctx, problem.snapshot))
    tools = [tool for tool in available if tool.name != "think"]
    # With basic tool use, a model splits every part again.
    may_split = depth < (_DEEPEST if model.profile.tool_style == "full" else 1)
    in_run = {"split": _Splitter(problem, looks, depth + 1)} if may_split else {}
    tools += [_SPLIT] if may_split else []
    return Agent(problem, model, toolbox, tools if looks else [], output, in_run=in_run)


@dataclass
class _Splitter:
    problem: Thought
    looks: int
    depth: int
    """That of the parts."""
    parts: int = 0

    async def __call__(self, ctx: Context, arguments: dict[str, Any]) -> Observation:
        if not (question := prose(arguments.get("question"))):
            return Observation(text='Give the "question".', failed=True)
        if self.parts == _MOST_PARTS:
            return Observation(text="No more parts can be split off. Do it yourself.", failed=True)
        self.parts += 1  # before any await, so that a replay refuses the same calls
        scope = ctx.scope(reserve_calls=_CALLS_TO_FINISH)
        with ctx.until_spent(), suppress(ParseError):
            found = await scope.solve_part(self.problem, question, self._answer)
            evidence = tuple(item for t in ctx.trajectory(found).path for item in t.evidence)
            return Observation(text=found.text, evidence=evidence)
        return Observation(text="No answer was found.", failed=True)

    async def _answer(self, ctx: Context, part: Thought) -> Thought:
        agent = await agent_for(ctx, part, Output(str.strip), self.looks, self.depth)
        state = AgentState((user(_prompt("part")),), part.snapshot)
        text, turns = await agent.run(ctx, state, self.looks)
        thought, reply = part, turns[-1].reply
        for turn in turns:
            thought = record(ctx, thought, turn)
        return ctx.add(thought, "answer", text, model=reply.model, calls=reply.calls)
