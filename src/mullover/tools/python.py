"""Running a model's Python program in the sandbox."""

import ast
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mullover.core.parsing import parse_python
from mullover.core.text import shorten
from mullover.core.thought import Evidence
from mullover.runtime.scope import Scope
from mullover.tools.tool import Observation
from mullover.workspace.runner import CommandResult

_SECONDS = 30
_LONGEST_OUTPUT = 4000


@dataclass(frozen=True)
class Python:
    execute: Callable[[str, str | None, float], Awaitable[CommandResult]]
    """Takes the program, the tree to run it in, and its seconds."""

    async def run(self, ctx: Scope, program: str, tree: str | None) -> Observation:
        return await ctx.call(
            "python", [tree, program], lambda: self._run(program, tree), Observation
        )

    def tool(self, tree: str | None) -> Callable[..., Any]:
        async def python(code: str) -> Observation:
            """Run a Python program, without a network, and see what it prints."""
            return await self._run(code, tree)

        return python

    async def _run(self, program: str, tree: str | None) -> Observation:
        """Run the program. Only its exit status says whether it failed, whatever it prints."""
        result = await self.execute(_echoing(program), tree, _SECONDS)
        output = shorten(result.output.strip(), _LONGEST_OUTPUT)
        if result.exit_status != 0:
            ending = (
                f"Ended at the {result.limit} limit."
                if result.limit
                else f"Exit {result.exit_status}."
            )
            return Observation(text=f"{output}\n{ending}".strip(), failed=True)
        return Observation(
            text=output, evidence=(Evidence(kind="probe", source=program, text=output),)
        )


def _echoing(program: str) -> str:
    """Make a program that never prints show its last value, as a notebook would."""
    if not (module := parse_python(program)):
        return program
    with suppress(ValueError, RecursionError):  # from ast.unparse
        if not any(isinstance(n, ast.Name) and n.id in ("print", "sys") for n in ast.walk(module)):
            match module.body[-1:]:
                case [ast.Assign([ast.Name(name)])]:
                    return f"{program}\nprint({name})"
                case [ast.Expr(value) as last]:
                    module.body[-1] = ast.Assign([ast.Name("_")], value, lineno=last.lineno)
                    return f"{ast.unparse(module)}\nif _ is not None: print(_)"
    return program
