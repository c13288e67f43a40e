"""The MCP server. Its docstrings are what an agent reads, and every word costs it context."""

import asyncio
import inspect
import signal
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from mullover import api, config
from mullover.core.errors import MulloverError
from mullover.mcp.digest import Part, digest, page
from mullover.mcp.runs import ActiveRun, Runs
from mullover.runtime.runs import RunFolder
from mullover.tools import think as thinking

WAIT = 45
"""Seconds. Some clients end a call at 60, whatever progress it reports."""

Seconds = Annotated[float, Field(ge=0, description=f"Seconds to wait; at most {WAIT}")]


class Tools:
    def __init__(self, models: Sequence[str] | None) -> None:
        self._models = models
        self.runs = Runs()

    def think(self, thoughts: str) -> thinking.Framing:
        return thinking.examine(thoughts)

    async def solve(
        self,
        ctx: Context,
        problem: str,
        task: str | None = None,
        check: str | None = None,
        repo: str | None = None,
        technique: str | None = None,
        effort: str | None = None,
        models: list[str] | None = None,
        ratio: str | None = None,
        subagents: bool | None = None,
        algorithm: str | None = None,
        n_generate: int | None = None,
        n_evaluate: int | None = None,
        n_select: int | None = None,
        max_depth: int | None = None,
        method_generate: str | None = None,
        method_evaluate: str | None = None,
        method_select: str | None = None,
        options: list[str] | None = None,
        max_cost: float | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_time: float | str | None = None,
        wait: Seconds = WAIT,
    ) -> dict[str, Any]:
        """Follow several lines of thought on a hard problem, test each, and return the answer.
        With `check` (a shell command such as "pytest -q", run in a sandboxed copy of `repo`) it
        returns a patch that is proven to pass. It never changes files. It makes many model calls,
        so try the obvious fix first. If status is "running", call wait.
        task: debug, refactor, design or custom. effort: low, medium or high.
        technique: auto, direct, cot, vote, tree, react, refine, pal, debate, think or delegate.
        algorithm: beam, dfs, best-first or mcts. options: such as "vote.of=pal".
        Leave out what you have no reason to set."""
        given = {k: v for k, v in locals().items() if k not in ("self", "ctx", "problem", "wait")}
        with _told():
            budget = config.take_budget(given)
            given["models"] = models or self._models
            going = self.runs.start(
                lambda note: api.solve(problem, budget=budget, on_event=note, **given)
            )
            return await self._outcome(ctx, going, wait)

    async def wait(self, ctx: Context, run_id: str, wait: Seconds = WAIT) -> dict[str, Any]:
        """Wait for a run, and return its result or that it is still running."""
        with _told():
            if going := self.runs.find(run_id):
                return await self._outcome(ctx, going, wait)
            return _stored(run_id)

    def read(
        self, run_id: str, part: Part, offset: Annotated[int, Field(ge=0)] = 0
    ) -> dict[str, Any]:
        """Read one part of a run's result in full, a page at a time."""
        with _told():
            return page(api.load(run_id), part, offset)

    async def resume(
        self,
        ctx: Context,
        run_id: str,
        max_cost: float | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_time: float | str | None = None,
        wait: Seconds = WAIT,
    ) -> dict[str, Any]:
        """Go on with a run that stopped, without paying twice. Limits are for the whole run."""
        with _told():
            resume = partial(api.resume, run_id, budget=config.take_budget(dict(locals())))
            if self.runs.find(run_id):
                raise ToolError("That run is still going. Call wait, or cancel it first.")
            going = self.runs.start(lambda note: resume(on_event=note))
            return await self._outcome(ctx, going, wait)

    async def cancel(self, run_id: str) -> dict[str, Any]:
        """Stop a run's spending, and return its best so far."""
        with _told():
            await self.runs.stop(run_id)
            return _stored(run_id)

    async def _outcome(self, ctx: Context, going: ActiveRun, seconds: float) -> dict[str, Any]:
        await going.wait(
            min(seconds, WAIT), lambda beat, text: ctx.report_progress(beat, None, text)
        )
        return digest(api.load(going.id or ""), running=not going.task.done())


def _stored(run_id: str) -> dict[str, Any]:
    if RunFolder.find(run_id).is_running:
        raise ToolError("That run is going on in another process. Wait for it, or stop it there.")
    return digest(api.load(run_id), running=False)


@contextmanager
def _told() -> Iterator[None]:
    """The SDK passes on the words of a `ToolError` alone."""
    try:
        yield
    except MulloverError as error:
        raise ToolError(str(error)) from None


def build(models: Sequence[str] | None = None, signals: Sequence[int] = ()) -> MCPServer:
    tools = Tools(models)

    async def terminate(number: int) -> None:
        """Clients end a server by signal, and its agents would otherwise go on spending."""
        await tools.runs.stop()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    @asynccontextmanager
    async def lifespan(server: MCPServer) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        for number in signals:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(number, lambda n: loop.create_task(terminate(n)), number)
        try:
            yield
        finally:
            await asyncio.shield(tools.runs.stop())

    server = MCPServer(
        "mullover", version=version("mullover"), lifespan=lifespan, log_level="WARNING"
    )
    # None of them touches the caller's files. Those that spend also send code to a model.
    for tool, spends in (
        *((tools.think, False), (tools.solve, True), (tools.wait, False)),
        *((tools.read, False), (tools.resume, True), (tools.cancel, False)),
    ):
        about = inspect.getdoc(thinking.think if tool == tools.think else tool)
        hints = ToolAnnotations(
            read_only_hint=not spends, destructive_hint=False, open_world_hint=spends
        )
        server.add_tool(tool, description=about, annotations=hints)
    return server


def serve(models: Sequence[str] | None) -> int:
    with suppress(KeyboardInterrupt):
        build(models, (signal.SIGTERM, signal.SIGHUP)).run()
    return 0
