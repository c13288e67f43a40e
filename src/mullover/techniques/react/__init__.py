"""ReAct (Yao et al., 2022): a thought, an action and an observation, until the model answers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field

from mullover.agent.loop import Agent, Turn, editing_tools
from mullover.agent.protocol import Output
from mullover.agent.state import Action, AgentState
from mullover.agent.thoughts import record
from mullover.context import Context, user
from mullover.core.excerpt import Localization
from mullover.core.text import headline, shorten
from mullover.core.thought import Evidence, Thought
from mullover.runtime.answers import final_answer
from mullover.runtime.replies import ParseError, Refusal
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once, closing
from mullover.techniques.base import Builtin
from mullover.tools.code import CodeTools

_NO_FINDINGS = ("think", "check", *CodeTools.EDITS)
_EVIDENCE_SIZE = 600  # characters of one result
_prompt = prompts_beside(__file__)


class React(Builtin):
    steps: int = Field(10, ge=1, le=200)
    """The most turns with tool calls."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        model, toolbox = ctx.job.lead, ctx.job.tools
        tools = await toolbox.specs(ctx, editing_tools(ctx, problem.snapshot))
        tools = [tool for tool in tools if not (tool.name == "think" and model.profile.thinks)]
        agent = Agent(problem, model, toolbox, tools, Output(str.strip), editing_tools)
        basic = model.profile.tool_style == "basic"
        # Told how to end its answer, a basic model gives one at once. So it is told after a call.
        call_first = bool(tools) and basic and not ctx.job.wants_patch
        files: list[str] = []
        if call_first and any(tool.name == "read" for tool in tools):
            ctx, files = _with_files_for_excerpts(ctx, problem)
        brief = _prompt("react", patch=ctx.job.wants_patch, call_first=call_first, files=files)
        ending = closing(ctx, problem)
        state = AgentState((user(brief, "" if call_first else ending),), problem.snapshot)

        thought, loop, only = problem, ctx.scope(reserve_calls=1), None
        with ctx.until_spent(), _until_unusable():
            for step in range(self.steps):
                turn = await agent.step(loop, state, only=only)
                if turn.answer is not None:
                    return _answer(ctx, thought, turn)
                state, thought = turn.state, record(loop, thought, turn)
                if call_first and step == 0:
                    state = state.fork(_prompt("go_on"), ending)
                # With basic tool use, a model that repeats itself never stops, unless it has to.
                if basic and state.actions and (last := state.actions[-1]).repeated:
                    names = {tool.name for tool in tools} if only is None else only
                    only = names - {last.call.name} if last.result.failed else set[str]()

        ctx.warn("ReAct did not come to a finish, so its answer is a best effort.")
        if not ctx.job.wants_patch:
            turn = await agent.step(ctx, state.fork(_prompt("best_effort")), only=())
            return ctx.report(_answer(ctx, thought, turn), best_effort=True)
        return ctx.report(await _last_patch(ctx, thought), best_effort=True)


def _with_files_for_excerpts(ctx: Context, problem: Thought) -> tuple[Context, list[str]]:
    """Swap keyword hits for a list of files. A basic model talks of whatever code it is shown."""
    failure, code = ctx.job.failure, editing_tools(ctx, problem.snapshot)
    if failure.check or not code:
        return ctx, []
    named = Localization(files=failure.localization.files)
    folder = f"{code.snapshot.subfolder}/".lstrip("/")
    files = [folder + name for name in code.read(folder).splitlines()]
    return ctx.with_job(failure=failure.model_copy(update={"localization": named})), files


@contextmanager
def _until_unusable() -> Iterator[None]:
    """An unusable reply ends the loop, and leaves a best effort. A refusal ends the technique."""
    try:
        yield
    except Refusal:
        raise
    except ParseError:
        pass


async def _last_patch(ctx: Context, thought: Thought) -> Thought:
    if thought.snapshot == ctx.job.failure.tree:
        return await answer_once(ctx, thought)
    return ctx.add(thought, "answer", "The edits made so far.", model=thought.model, calls=())


def _answer(ctx: Context, parent: Thought, turn: Turn[str]) -> Thought:
    text, reply = turn.answer or "", turn.reply
    short = final_answer(text) or (text if len(text.split()) <= 3 else None)
    found = () if ctx.job.wants_patch else filter(_is_finding, turn.state.actions)
    fields = {"data": {"answer": short}, "evidence": tuple(map(_evidence, found))}
    return ctx.add(parent, "answer", text, model=reply.model, calls=reply.calls, **fields)


def _is_finding(action: Action) -> bool:
    """Whether the call found something out that is not yet on record as evidence."""
    call, result, repeated = action
    return not (call.name in _NO_FINDINGS or result.failed or result.evidence or repeated)


def _evidence(action: Action) -> Evidence:
    arguments = headline(json.dumps(action.call.arguments, ensure_ascii=False), 200)
    result = shorten(action.observation, _EVIDENCE_SIZE)
    return Evidence(kind="probe", source=f"{action.call.name}({arguments})", text=result)
