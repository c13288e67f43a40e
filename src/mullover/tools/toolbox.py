"""A run's tools. What they are and what they return is journaled, so a replay needs none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from mullover.core.errors import SandboxError
from mullover.core.model import ToolSpec
from mullover.core.text import shorten, storable, without_colour
from mullover.runtime.scope import Scope
from mullover.runtime.tracing import tool_span
from mullover.tools.code import CodeTools
from mullover.tools.python import Python
from mullover.tools.servers import Servers
from mullover.tools.think import think
from mullover.tools.tool import Observation, Tool
from mullover.workspace.edits import EditError

_LONGEST_OBSERVATION = 12_000


@dataclass(frozen=True)
class Toolbox:
    python: Python
    servers: Servers
    own: Sequence[Tool] = ()
    """The caller's functions, and the question to the user."""
    allowed: frozenset[str] | None = None

    def only(self, names: Collection[str]) -> Self:
        return replace(self, allowed=frozenset(filter(self._allows, names)))

    def builtin(self, names: Collection[str]) -> Self:
        """Return these built-in tools alone, so that no MCP server is started for them."""
        return replace(self, servers=Servers({}), own=(), allowed=frozenset(names))

    async def specs(self, ctx: Scope, code: CodeTools | None) -> list[ToolSpec]:
        async def perform() -> list[ToolSpec]:
            return [tool.spec for tool in (await self._tools(ctx, code)).values()]

        return await ctx.call("tools", None, perform, list[ToolSpec], traced=False)

    async def use(
        self, ctx: Scope, name: str, arguments: dict[str, Any], code: CodeTools | None
    ) -> Observation:
        """Call a tool. Its error is returned as an observation."""

        async def perform() -> Observation:
            tools = await self._tools(ctx, code)
            # A name that no tool has is the model's own text.
            with tool_span(name if name in tools else "unknown") as span:
                seen, error = await _observe(tools, name, arguments)
                text = shorten(storable(without_colour(seen.text)), _LONGEST_OBSERVATION)
                span.observed(arguments, text)
                if seen.failed:
                    span.fail(type(error).__name__ if error else "tool_error")
            return seen.model_copy(update={"text": text})

        asked = [code and code.tree, arguments]
        return await ctx.call(name, asked, perform, Observation, traced=False)

    async def _tools(self, ctx: Scope, code: CodeTools | None) -> dict[str, Tool]:
        """Return the tools by name. The caller's own replace any other of the same name."""
        functions = [
            *(code.functions if code else ()),
            self.python.tool(code.tree if code else None),
            think,
        ]
        functions = [function for function in functions if self._allows(function.__name__)]
        tools: dict[str, Tool] = {}
        for tool in (*self.own, *await self.servers.tools(ctx.warn), *map(Tool.of, functions)):
            if self._allows(tool.spec.name):
                tools.setdefault(tool.spec.name, tool)
        return tools

    def _allows(self, name: str) -> bool:
        return self.allowed is None or name in self.allowed


async def _observe(
    tools: dict[str, Tool], name: str, arguments: dict[str, Any]
) -> tuple[Observation, Exception | None]:
    """Return what the model is to see, and the error that lies behind it, if any."""
    if name not in tools:
        text = f"There is no tool {name!r}. Use one of: {', '.join(tools)}."
        return Observation(text=text, failed=True), None
    try:
        # Strict decoding makes a model write null for what it means to leave out.
        required = tools[name].spec.parameters.get("required", ())
        given = {k: v for k, v in arguments.items() if v is not None or k in required}
        return await tools[name].run(given), None
    except (EditError, SandboxError) as error:
        return Observation(text=str(error), failed=True), error
    except Exception as error:
        return Observation(text=f"{type(error).__name__}: {error}", failed=True), error
