"""The tool loop: ask the model, make its calls, and show it the results."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, Self, TypeVar

from mullover.agent.native import NativeCalls
from mullover.agent.protocol import Move, Output, ToolProtocol
from mullover.agent.state import Action, AgentState
from mullover.agent.text import TextCalls
from mullover.context import Context
from mullover.context.context import AskOptions, ContextOverflow
from mullover.core.errors import ToolsUnsupported
from mullover.core.model import Message, ToolCall, ToolSpec
from mullover.core.text import shorten
from mullover.core.thought import Thought
from mullover.models.agents.keep_alive import keep_alive
from mullover.runtime.pool import ModelRef, ParsedReply
from mullover.runtime.replies import ParseError
from mullover.tools.code import CodeTools
from mullover.tools.tool import Observation
from mullover.tools.toolbox import Toolbox

T = TypeVar("T")
InRunTool = Callable[[Context, dict[str, Any]], Awaitable[Observation]]
CodeToolsFactory = Callable[[Context, str | None], CodeTools | None]

_NO_MORE_TOOLS = "No more tools can be used. Give your answer."
_TOO_EARLY = "Not taken, as it came before the other results. Answer in a turn of its own."


class _StillCalling(ParseError):
    """The model called a tool when it had to answer."""


@dataclass(frozen=True)
class Turn(Generic[T]):
    """One call to the model, and what came of it."""

    state: AgentState
    reply: ParsedReply[Any]
    text: str = ""
    """What the model wrote beside its calls."""
    actions: Sequence[Action] = ()
    answer: T | None = None
    calls: Sequence[ToolCall] = ()
    """Their results end the state. An answer that came too early is a call, but no action."""


@dataclass(frozen=True)
class Agent(Generic[T]):
    """A model with tools. The conversation is an `AgentState`, which each step takes."""

    problem: Thought
    model: ModelRef
    toolbox: Toolbox
    tools: Sequence[ToolSpec]
    output: Output[T]
    code: CodeToolsFactory | None = None
    """Makes the tools for a tree. By default those that only read it."""
    in_run: Mapping[str, InRunTool] = field(default_factory=dict)
    """The tools that ask models themselves, and so need a context."""
    options: AskOptions = field(default_factory=AskOptions)
    kept_alive: bool = False

    @asynccontextmanager
    async def in_one_launch(self) -> AsyncIterator[Self]:
        """Keep Claude Code or Codex running between this block's steps, with the tools over MCP.

        Elsewhere each step is a launch of its own, in the text form.
        """
        async with keep_alive():
            yield replace(self, kept_alive=True)

    async def step(
        self, ctx: Context, state: AgentState, *, only: Collection[str] | None = None
    ) -> Turn[T]:
        """Ask once, and make the calls. `only` narrows the tools; with none, it must answer."""
        names = [tool.name for tool in self.tools] if only is None else only
        abilities = self.model.abilities
        native = self.tools and abilities.tools and (self.kept_alive or not abilities.explores)
        # Only the text form's schema can stop a basic model from using a tool.
        if not native or (only is not None and self.model.profile.tool_style == "basic"):
            state = replace(state, native=False)
        state, reply = await self._ask(ctx, state, names)
        move, answer = reply.value
        if not move.calls:
            received = [_result(call, "Received.") for call in reply.message.tool_calls]
            state = replace(state, messages=(*state.messages, *received))
            return Turn(state, reply, move.text, answer=answer)
        state, actions = await self._act(ctx, state, move.calls)
        return Turn(state, reply, move.text, actions, calls=move.calls)

    async def run(
        self, ctx: Context, state: AgentState, rounds: int
    ) -> tuple[T, Sequence[Turn[T]]]:
        """Allow so many rounds of calls, and then require the answer. Return it and the turns."""
        turns: list[Turn[T]] = []
        while not turns or turns[-1].answer is None:
            closed = len(turns) >= rounds and bool(self.tools)
            state = state.fork(_NO_MORE_TOOLS) if closed else state
            turns.append(await self.step(ctx, state, only=() if closed else None))
            state = turns[-1].state
        return turns[-1].answer, turns

    async def _ask(
        self, ctx: Context, state: AgentState, allowed: Collection[str]
    ) -> tuple[AgentState, ParsedReply[tuple[Move, T | None]]]:
        capacity = ctx.capacity(self.problem, self.model)
        if state.size > capacity:  # Trim well below it, as each trim costs the cached prefix.
            state = self._trimmed(ctx, state, capacity // 2)
        while True:
            protocol: ToolProtocol = NativeCalls(self.tools, self.output)
            if not state.native:
                protocol = TextCalls(self.tools, self.output, self.model.profile, allowed)
            turns, options = protocol.request(state.messages)
            options = self.options | options | AskOptions(model=self.model)
            try:
                parse = partial(self._parse, protocol, allowed)
                reply = await ctx.ask_message(self.problem, turns, parse, **options)
            except (ToolsUnsupported, _StillCalling):
                if not state.native:
                    raise
                state = replace(state, native=False)
            except ContextOverflow:
                if state == (state := self._trimmed(ctx, state, state.size // 2)):
                    raise
            else:
                return replace(state, messages=(*state.messages, *reply.turns)), reply

    def _parse(
        self, protocol: ToolProtocol, allowed: Collection[str], message: Message
    ) -> tuple[Move, T | None]:
        if not (move := protocol.parse(message)).calls:
            return move, self.output.parse(move.answer)
        if not allowed:
            raise _StillCalling(_NO_MORE_TOOLS)
        return move, None

    def _trimmed(self, ctx: Context, state: AgentState, size: int) -> AgentState:
        if (trimmed := state.trimmed(size)) != state:
            ctx.warn(f"Old tool results were removed to fit the context of {self.model.name}.")
        return trimmed

    async def _act(
        self, ctx: Context, state: AgentState, calls: Sequence[ToolCall]
    ) -> tuple[AgentState, list[Action]]:
        """Make the calls at once or, if one is an edit, in order, so that later ones see it."""
        earlier, size, shown = len(state.actions), self.model.profile.result_size, []
        edits = any(call.name in CodeTools.EDITS for call in calls)
        for batch in [[call] for call in calls] if edits else [calls]:
            made = await ctx.gather(partial(self._call, state=state, call=call) for call in batch)
            shown += [_result(action.call, shorten(action.observation, size)) for action in made]
            taken = (action for action in made if action.call.name != self.output.tool)
            tree = made[-1].result.tree or state.tree
            state = replace(state, tree=tree, actions=(*state.actions, *taken))
        shown[-1] = shown[-1].model_copy(update={"shared": True})
        return replace(state, messages=(*state.messages, *shown)), list(state.actions[earlier:])

    async def _call(self, ctx: Context, state: AgentState, call: ToolCall) -> Action:
        name, arguments = call.name, call.arguments
        same = [a for a in state.actions if (a.call.name, a.call.arguments) == (name, arguments)]
        if name == self.output.tool:
            return Action(call, Observation(text=_TOO_EARLY, failed=True))
        if isinstance(arguments, str):
            result = Observation(text="The arguments are not a JSON object.", failed=True)
        elif same and same[-1] is state.actions[-1] and not same[-1].result.failed:
            result = Observation(text=same[-1].result.text)  # it has just been made
        elif name in self.in_run:
            result = await self.in_run[name](ctx, arguments)
        else:
            code = (self.code or code_tools)(ctx, state.tree)
            result = await self.toolbox.use(ctx, name, arguments, code)
        return Action(call, result, any(a.result.text == result.text for a in same))


def code_tools(ctx: Context, tree: str | None, *, may_edit: bool = False) -> CodeTools | None:
    job = ctx.job
    if not (job.repository and tree):
        return None
    may_edit = may_edit and not job.subproblem
    return CodeTools(job.code.store, job.code.snapshot, tree, may_edit, job.verifier)


def editing_tools(ctx: Context, tree: str | None) -> CodeTools | None:
    return code_tools(ctx, tree, may_edit=True)


def _result(call: ToolCall, text: str) -> Message:
    return Message(role="tool", content=text, tool_call_id=call.id)
