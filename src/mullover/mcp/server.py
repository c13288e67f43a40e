"""The MCP server. The tools' docstrings are what an agent reads, so they are kept short."""

import asyncio
import inspect
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from operator import methodcaller
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import ToolAnnotations
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from mullover import api, config
from mullover.core.errors import suggest
from mullover.mcp.digest import Part, digest, page
from mullover.mcp.runs import ActiveRun, Runs
from mullover.option_schema import FOR_VERIFY, LIMITS, MCP, OPTIONS, Option, allowed, with_options
from mullover.report.tracebacks import record_failure
from mullover.runtime.runs import RunFolder
from mullover.tools import think as thinking

WAIT = 45
"""The longest wait, in seconds. Some clients end a call at 60, whatever progress it reports."""

_FOR_VERIFY = {*FOR_VERIFY, "max_cost", "max_time"} - {"reasoning", "request_timeout"}
_HiddenNull = SkipJsonSchema[None]
Seconds = Annotated[float, Field(ge=0, description=f"Seconds to wait; at most {WAIT}")]


def _from_schema(option: Option) -> object:
    """Return a parameter's annotation. It accepts null, which the definition omits to be short."""
    nullable = option.type | _HiddenNull
    return Annotated[nullable, Field(json_schema_extra=methodcaller("pop", "default"))]


class Tools:
    def __init__(self, models: Sequence[str] | None) -> None:
        self._models = models
        self.runs = Runs()

    def think(self, thoughts: str) -> thinking.Framing:
        return thinking.examine(thoughts)

    @with_options(_from_schema, allowed(MCP))
    async def solve(
        self, ctx: Context, problem: str, *, wait: Seconds = WAIT, **arguments: Any
    ) -> dict[str, Any]:
        """Follow several lines of thought on a hard problem, test each, and return the answer.
        With `check` (a shell command such as "pytest -q", run in a sandboxed copy of `repo`) it
        returns a patch that is proven to pass. It never changes files. It makes many model calls,
        so try the obvious fix first. If status is "running", call wait.
        confirm: a second check, hidden from the models. setup: a command run before each check.
        targets: the failing tests to fix. protect: globs that a patch may not change.
        reproduce: the check passes, so write a failing test first. since: a good commit, to bisect.
        task: debug, refactor, design or custom. effort: low, medium or high.
        technique: auto, repair, direct, cot, vote, tree, react, refine, pal, debate, think or
        delegate. algorithm: beam, dfs, best-first or mcts. options: such as "vote.of=pal".
        Leave out what you have no reason to set."""
        given = self._given(arguments)
        given.setdefault("models", self._models)
        budget = config.take_budget(given)
        run = self.runs.start(partial(api.solve, problem, budget=budget, **given))
        return await _await_result(ctx, run, wait)

    @with_options(_from_schema, allowed(MCP).keys() & _FOR_VERIFY)
    async def verify(
        self,
        ctx: Context,
        check: str,
        *,
        patch: str | None = None,
        base: str | None = None,
        symptom: str | None = None,
        wait: Seconds = WAIT,
        **arguments: Any,
    ) -> dict[str, Any]:
        """Audit your change before you call it done. It runs `check` with and without it, and
        returns doubts: special cases, regressions, weakened tests. It changes no files.
        The change is `repo`'s work tree against `base` (HEAD), or else the diff in `patch`.
        It is free, unless you name `models` to write tests that break the change."""
        given = self._given(arguments)
        given |= {"check": check, "base": base, "symptom": symptom}
        diff = None if patch is None else patch.encode(errors="replace")  # never a file's name
        run = self.runs.start(partial(api.verify, diff, budget=config.take_budget(given), **given))
        return await _await_result(ctx, run, wait)

    def _given(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments that the caller set. Refuse a model's URL or path."""
        given = {name: value for name, value in arguments.items() if value not in (None, [])}
        config.refuse_model_locations(given, self._models or ())
        return given

    async def wait(self, ctx: Context, run_id: str, wait: Seconds = WAIT) -> dict[str, Any]:
        """Wait for a run, and return its result or that it is still running."""
        run = self.runs.find(run_id)
        return await _await_result(ctx, run, wait) if run else _stored(run_id)

    def read(
        self, run_id: str, part: Part, offset: Annotated[int, Field(ge=0)] = 0
    ) -> dict[str, Any]:
        """Read one part of a run's result in full, a page at a time."""
        return page(api.load(run_id), part, offset)

    @with_options(_from_schema, allowed(MCP).keys() & LIMITS)
    async def resume(
        self,
        ctx: Context,
        run_id: str,
        *,
        hint: str | None = None,
        wait: Seconds = WAIT,
        **limits: Any,
    ) -> dict[str, Any]:
        """Go on with a run that stopped, without paying twice. Limits are for the whole run.
        hint: what to do differently, for a run that made or failed to make a patch."""
        if self.runs.find(run_id):
            raise ToolError("That run is still running. Call wait, or cancel it first.")
        budget = config.take_budget(limits)
        run = self.runs.start(partial(api.resume, run_id, budget=budget, hint=hint))
        return await _await_result(ctx, run, wait)

    async def cancel(self, run_id: str) -> dict[str, Any]:
        """Stop a run's spending, and return its best so far."""
        await self.runs.stop(run_id)
        return _stored(run_id)


async def _await_result(ctx: Context, run: ActiveRun, seconds: float) -> dict[str, Any]:
    await run.wait(min(seconds, WAIT), lambda tick, text: ctx.report_progress(tick, None, text))
    if run.failure and not run.id:
        raise ToolError(run.failure.message)
    result = api.load(run.id or "")
    if run.failure:
        result = result.model_copy(update={"stop_reason": "error", "error": run.failure})
    return digest(result, running=not run.task.done())


def _stored(run_id: str) -> dict[str, Any]:
    if RunFolder.find(run_id).is_running:
        raise ToolError("That run is running in another process. Wait for it, or stop it there.")
    return digest(api.load(run_id), running=False)


class _Server(MCPServer):
    """The SDK's server, which by itself ignores unknown arguments and hides errors' messages."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        if tool := next((tool for tool in await self.list_tools() if tool.name == name), None):
            valid = tool.input_schema["properties"]
            for wrong in sorted(arguments.keys() - valid):
                if wrong in OPTIONS.keys() - allowed(MCP):
                    raise ToolError(f"Only the user may set {wrong!r}. Leave it out.")
                raise ToolError(f"{name} has no argument {wrong!r}. {suggest(wrong, valid)}")
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError as error:
            failure = record_failure(error.__cause__ or error)
            raise ToolError(f"{error}: {failure.message}") from None


def build(models: Sequence[str] | None = None, signals: Sequence[int] = ()) -> MCPServer:
    tools = Tools(models)

    async def terminate(number: int) -> None:
        """Cancel the runs before exiting on a signal, or their agents would keep spending."""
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

    server = _Server(
        "mullover", version=version("mullover"), lifespan=lifespan, log_level="WARNING"
    )
    # None of them touches the caller's files. Those that spend also send code to a model.
    for tool, spends in (
        *((tools.think, False), (tools.solve, True), (tools.verify, True)),
        *((tools.wait, False), (tools.read, False), (tools.resume, True), (tools.cancel, False)),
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
