"""The tools of the MCP servers in the user's configuration."""

import asyncio
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from pydantic import SecretStr, model_validator

from mullover.core.frozen import Frozen
from mullover.core.model import ToolSpec
from mullover.core.text import headline
from mullover.tools.tool import Observation, Tool

if TYPE_CHECKING:
    from mcp import Client

_START_SECONDS = 30
_CALL_SECONDS = 120


class Server(Frozen):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, SecretStr] = {}
    url: str | None = None

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("Give a server either `command` or `url`")
        return self


class Servers:
    """They are started when a technique first wants tools, and stopped with the run."""

    def __init__(self, servers: Mapping[str, Server]) -> None:
        self._servers = servers
        self._holders: list[asyncio.Task[None]] = []
        self._listings: dict[str, asyncio.Future[list[Tool] | str]] = {}

    async def tools(self, warn: Callable[[str], None]) -> list[Tool]:
        for name in self._servers.keys() - self._listings.keys():
            self._listings[name] = asyncio.get_running_loop().create_future()
            self._holders.append(asyncio.create_task(self._hold(name)))
        tools: list[Tool] = []
        for name in self._servers:
            if isinstance(listing := await asyncio.shield(self._listings[name]), str):
                warn(f"The MCP server {name!r} did not start, so its tools are missing. {listing}")
            else:
                tools += listing
        return tools

    async def close(self) -> None:
        for holder in self._holders:
            holder.cancel()
        await asyncio.gather(*self._holders, return_exceptions=True)

    async def _hold(self, name: str) -> None:
        """The SDK wants a connection opened and closed by one task, and no branch lives so long."""
        from mcp import Client, StdioServerParameters, stdio_client

        server, listing = self._servers[name], self._listings[name]
        env = {key: value.get_secret_value() for key, value in server.env.items()}
        launch = StdioServerParameters(
            command=server.command or "", args=list(server.args), env=env
        )
        try:
            with open(os.devnull, "w") as nowhere:  # noqa: PTH123
                client = Client(server.url or stdio_client(launch, errlog=nowhere))
                async with asyncio.timeout(_START_SECONDS) as start, client:
                    listing.set_result(await _listed(name, client))
                    start.reschedule(None)
                    await asyncio.Event().wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if not listing.done():
                listing.set_result(headline(str(error) or "It gave no answer in time.", 200))


async def _listed(server: str, client: "Client") -> list[Tool]:
    page = await client.list_tools()
    found = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        found += page.tools
    return [
        Tool(
            ToolSpec(
                name=f"{server}.{t.name}",
                description=t.description or "",
                parameters=t.input_schema,
            ),
            partial(_call, client, t.name),
        )
        for t in found
    ]


async def _call(client: "Client", name: str, arguments: dict[str, Any]) -> Observation:
    result = await client.call_tool(name, arguments, read_timeout_seconds=_CALL_SECONDS)
    texts = (getattr(block, "text", f"({block.type})") for block in result.content)
    return Observation(text="\n".join(texts), failed=result.is_error)
