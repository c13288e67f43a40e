"""A run's tools. What they are and what they return is journaled, so a replay needs none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from mullover.core.errors import SandboxError
from mullover.core.model import ToolSpec
from mullover.core.text import shorten, storable, without_colour
from mullover.runtime.scope import Scope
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

        return await ctx.call("tools", None, perform, list[ToolSpec])

    async def use(
        self, ctx: Scope, name: str, arguments: dict[str, Any], code: CodeTools | None
    ) -> Observation:
        """Call a tool. Its error is returned as an observation."""

        async def perform() -> Observation:
            tools = await self._tools(ctx, code)
            try:
                if name not in tools:
                    raise EditError(f"There is no tool {name!r}. Use one of: {', '.join(tools)}.")
                # Strict decoding makes a model write null for what it means to leave out.
                required = tools[name].spec.parameters.get("required", ())
                given = {k: v for k, v in arguments.items() if v is not None or k in required}
                seen = await tools[name].run(given)
            except (EditError, SandboxError) as error:
                seen = Observation(text=str(error), failed=True)
            except Exception as error:
                seen = Observation(text=f"{type(error).__name__}: {error}", failed=True)
            text = shorten(storable(without_colour(seen.text)), _LONGEST_OBSERVATION)
            return seen.model_copy(update={"text": text})

        return await ctx.call(name, [code and code.tree, arguments], perform, Observation)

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
