"""How long a launch lives: for one turn, or for the block in which a conversation is held."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from contextvars import ContextVar

from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.models.agents.live import LiveLaunch

Launcher = Callable[[ModelRequest], AbstractAsyncContextManager[LiveLaunch]]


class _Conversation:
    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self._live: dict[Model, LiveLaunch] = {}  # at most one

    async def turn(self, agent: Model, request: ModelRequest, launch: Launcher) -> ModelReply:
        live, reply = self._live.get(agent), None
        try:
            if not (live and live.continues_with(request)):
                await self.end_launch()
                live = self._live[agent] = await self._stack.enter_async_context(launch(request))
            return (reply := await live.turn(request))
        finally:
            if not (reply and reply.tool_calls):
                await self.end_launch()

    async def end_launch(self) -> None:
        self._live.clear()
        await self._stack.aclose()


_current: ContextVar[_Conversation | None] = ContextVar("conversation", default=None)


@asynccontextmanager
async def keep_alive() -> AsyncIterator[_Conversation]:
    """Let an agent's launch wait for its next turn until this block ends. Make one at a time."""
    token = _current.set(conversation := _Conversation())
    try:
        yield conversation
    finally:
        _current.reset(token)
        await conversation.end_launch()


async def take_turn(agent: Model, request: ModelRequest, launch: Launcher) -> ModelReply:
    """Go on with the launch that the request continues, or else start one."""
    current = _current.get()
    async with nullcontext(current) if current else keep_alive() as conversation:
        return await conversation.turn(agent, request, launch)
