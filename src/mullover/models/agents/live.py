"""A launch that lasts for many turns, so that an agent is a model with native tools.

A turn is one response of the agent's model. Its calls reach the tool server and wait there, so
the agent can spend nothing more until the next request brings their results. Each turn is thus
budgeted and journaled like any other call, and a launch can be killed between turns at no cost.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mullover.core.budget import ModelUsage
from mullover.core.errors import ToolsUnsupported
from mullover.core.model import Message, ModelReply, ModelRequest, ToolCall
from mullover.core.text import storable
from mullover.models.agents.monitor import Monitor, TurnProgress
from mullover.models.agents.process import Transcript, as_event, kill_all

if TYPE_CHECKING:
    from mullover.models.agents.tool_server import ToolServer

# Seconds of silence that end a turn with calls.
_SHORT_SILENCE = 0.25  # Codex may report the end of a response just before its last call.
LONG_SILENCE = 30.0  # while the end of the response, or one of its calls, is still due
# The agent itself answers a call to a tool that it lacks, and asks its model again.
_MOST_RESPONSES = 4
_WRONG_TOOLS = "It kept calling tools that it was not given."


class LiveLaunch:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        server: "ToolServer",
        monitor: Monitor,
        read: Callable[[Transcript], ModelReply],
    ) -> None:
        self._process, self._server, self._monitor, self._read = process, server, monitor, read
        self._events: list[dict[str, Any]] = []
        self._errors = b""
        self._changed = asyncio.Event()
        self._exited = False
        self._charged = monitor.spent
        self._request: ModelRequest | None = None
        self._calls: tuple[ToolCall, ...] = ()  # of the last turn, until they are answered
        server.on_change = self._on_server_change

    async def follow(self) -> None:
        """Read the agent's output until it exits."""
        try:
            await asyncio.gather(self._follow_events(), self._follow_log(), self._process.wait())
        finally:
            self._exited = True
            self._changed.set()

    def continues_with(self, request: ModelRequest) -> bool:
        """Return whether the request only adds the last turn and what came of it."""
        if self._exited or not (self._request and self._calls):
            return False
        earlier = self._request.messages
        made = [m.tool_calls for m in request.messages[len(earlier) :] if m.role == "assistant"]
        return (
            request.tools == self._request.tools
            and request.messages[: len(earlier)] == earlier
            and [[call.id for call in calls] for calls in made] == [[c.id for c in self._calls]]
        )

    async def turn(self, request: ModelRequest) -> ModelReply:
        """Return the next turn. After one without calls, the launch is over."""
        if self._request:
            self._answer(request.messages[len(self._request.messages) + 1 :])
        self._request = request
        await self._until_turn_ends()
        progress, self._monitor.turn = self._monitor.turn, TurnProgress()
        if not self._server.listed:
            raise ToolsUnsupported("It did not connect to the tool server.", billed=progress.begun)
        if self._exited:
            reply = self._read(Transcript.of(self._process.returncode, self._events, self._errors))
            return self._with_usage(reply)
        self._events = []
        if not (pending := self._server.pending):  # One more request may be under way.
            reply = ModelReply(text="", refusal=_WRONG_TOOLS)
            return self._with_usage(reply, scale=1 + 1 / progress.responses)
        in_order = dict.fromkeys([*progress.calls, *pending])
        self._calls = tuple(pending[key].call for key in in_order if key in pending)
        text, thinking = (storable("\n\n".join(p)) for p in (progress.texts, progress.thinking))
        return self._with_usage(ModelReply(text=text, thinking=thinking, tool_calls=self._calls))

    def _answer(self, messages: tuple[Message, ...]) -> None:
        """Give the results. No message can follow them, so the last one carries any that does."""
        calls, self._calls = self._calls, ()
        results = [message.content for message in messages]
        results[len(calls) - 1 :] = ["\n\n".join(results[len(calls) - 1 :])]
        for call, result in zip(calls, results, strict=True):
            self._server.pending.pop(call.id).result.set_result(result)

    async def _until_turn_ends(self) -> None:
        with suppress(TimeoutError):
            while not (self._exited or self._ignores_our_tools()):
                self._changed.clear()
                async with asyncio.timeout(self._silence_that_ends_turn()):
                    await self._changed.wait()

    def _ignores_our_tools(self) -> bool:
        progress = self._monitor.turn
        if not self._server.listed:
            return progress.begun
        return progress.responses >= _MOST_RESPONSES and not self._server.pending

    def _silence_that_ends_turn(self) -> float | None:
        if not (pending := self._server.pending):
            return None
        progress, offered = self._monitor.turn, {tool.name for tool in self._server.tools}
        due = {key for key, name in progress.calls.items() if name in offered}
        return LONG_SILENCE if progress.responding or due - pending.keys() else _SHORT_SILENCE

    def _with_usage(self, reply: ModelReply, scale: float = 1) -> ModelReply:
        """Add what was spent since the last turn. If that is unknown, the runtime estimates it."""
        spent, before = self._monitor.spent, self._charged
        self._charged = spent
        if spent == before:
            return reply.model_copy(update={"input_tokens": None, "output_tokens": None})
        counts = (name for name in ModelUsage.model_fields if name.endswith("_tokens"))
        usage = {n: round(scale * (getattr(spent, n) - getattr(before, n))) for n in counts}
        cost = spent.cost_usd and scale * (spent.cost_usd - (before.cost_usd or 0))
        return reply.model_copy(update={**usage, "cost_usd": cost})

    def _on_server_change(self) -> None:
        # An agent that stops waiting between turns would go on outside the budget.
        if any(call.id not in self._server.pending for call in self._calls):
            self._calls = ()
            kill_all(self._process)
        self._changed.set()

    async def _follow_events(self) -> None:
        assert self._process.stdout
        async for line in self._process.stdout:
            if event := as_event(line):
                self._events.append(event)
                self._monitor.on_event(event)
                self._changed.set()

    async def _follow_log(self) -> None:
        assert self._process.stderr
        async for line in self._process.stderr:
            if self._monitor.on_log(line.decode(errors="replace")):
                self._changed.set()
            else:
                self._errors += line
