"""The tools of the MCP servers in the user's configuration."""

import asyncio
import base64
import json
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic import SecretStr, model_validator

from mullover.core.frozen import Frozen
from mullover.core.model import ToolSpec
from mullover.core.text import headline, printable
from mullover.tools.tool import Observation, Tool

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import ContentBlock

_START_SECONDS = 30
_CALL_SECONDS = 120


class Server(Frozen):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, SecretStr] = {}
    url: str | None = None
    headers: dict[str, SecretStr] = {}
    tools: tuple[str, ...] | None = None
    """The only tools of this server that a model is offered, and may call."""

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("Give a server either `command` or `url`")
        if self.headers and not self.url:
            raise ValueError("Only a server with a `url` takes `headers`")
        for name, value in _revealed(self.headers).items():
            # The HTTP client's own error would quote the value.
            if not (value.isascii() and value.isprintable() and value == value.strip()):
                raise ValueError(f"The header {name} must be ASCII on one line, with no padding")
        return self


class _Listing(NamedTuple):
    tools: list[Tool]
    problem: str = ""
    """What the user is warned of. It follows the server's name."""


class Servers:
    """A run's MCP servers. They start when a technique first wants tools, and stop with the run."""

    def __init__(self, servers: Mapping[str, Server]) -> None:
        self._servers = servers
        self._holders: list[asyncio.Task[None]] = []
        self._listings: dict[str, asyncio.Future[_Listing]] = {}

    async def tools(self, warn: Callable[[str], None]) -> list[Tool]:
        for name in self._servers.keys() - self._listings.keys():
            self._listings[name] = asyncio.get_running_loop().create_future()
            self._holders.append(asyncio.create_task(self._hold(name)))
        tools: list[Tool] = []
        for name in self._servers:
            listing = await asyncio.shield(self._listings[name])
            if listing.problem:
                warn(f"The MCP server {name!r} {listing.problem}")
            tools += listing.tools
        return tools

    async def close(self) -> None:
        for holder in self._holders:
            holder.cancel()
        await asyncio.gather(*self._holders, return_exceptions=True)

    async def _hold(self, name: str) -> None:
        """Keep a connection open until `close`. The SDK wants one task to open and close it."""
        server, listing = self._servers[name], self._listings[name]
        try:
            async with asyncio.timeout(_START_SECONDS) as start, _connect(server) as client:
                listing.set_result(await _listed(name, server, client))
                start.reschedule(None)
                await asyncio.Event().wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if not listing.done():
                cause = _redacted(str(error), server) or "It gave no answer in time."
                problem = f"did not start, so its tools are missing. {headline(cause, 200)}"
                listing.set_result(_Listing([], problem))


@asynccontextmanager
async def _connect(server: Server) -> AsyncIterator["Client"]:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if server.url:
        timeout = httpx2.Timeout(_START_SECONDS, read=None)  # Each call has a limit of its own.
        async with (
            httpx2.AsyncClient(headers=_revealed(server.headers), timeout=timeout) as http,
            Client(streamable_http_client(server.url, http_client=http)) as client,
        ):
            yield client
        return
    launch = StdioServerParameters(
        command=server.command or "", args=list(server.args), env=_revealed(server.env)
    )
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        async with Client(stdio_client(launch, errlog=nowhere)) as client:
            yield client


async def _listed(name: str, server: Server, client: "Client") -> _Listing:
    page = await client.list_tools()
    found = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        found += page.tools
    tools = [
        Tool(
            ToolSpec(
                name=f"{name}.{t.name}",
                description=t.description or "",
                parameters=_without_booleans(t.input_schema),
            ),
            partial(_call, server, client, t.name),
        )
        for t in found
        if server.tools is None or t.name in server.tools
    ]
    names = sorted(tool.name for tool in found)
    if missing := [repr(name) for name in server.tools or () if name not in names]:
        has = printable(", ".join(names)) or "none"
        return _Listing(tools, f"has no tool {' or '.join(missing)}. Its tools are: {has}.")
    return _Listing(tools)


def _without_booleans(schema: Any) -> Any:
    """Write the schema `true` as `{}` and leave out what `false` forbids: few readers take them."""
    if not isinstance(schema, dict):
        return {} if schema is True else schema
    plain = dict(schema)
    for key, inner in schema.items():
        if key in ("properties", "$defs", "definitions") and isinstance(inner, dict):
            plain[key] = {k: _without_booleans(v) for k, v in inner.items() if v is not False}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(inner, list):
            plain[key] = [_without_booleans(item) for item in inner if item is not False]
        elif key == "items" or (key == "additionalProperties" and isinstance(inner, dict)):
            plain[key] = _without_booleans(inner)
    return plain


async def _call(
    server: Server, client: "Client", name: str, arguments: dict[str, Any]
) -> Observation:
    from mcp import MCPError

    try:
        result = await client.call_tool(name, arguments, read_timeout_seconds=_CALL_SECONDS)
    except MCPError as error:
        return Observation(text=_redacted(str(error), server), failed=True)
    texts = list(map(_text, result.content))
    # Where there is text, it repeats the structured content.
    has_text = any(block.type == "text" and block.text.strip() for block in result.content)
    if result.structured_content is not None and not has_text:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(filter(None, texts))
    return Observation(
        text=_redacted(text, server) if result.is_error else text, failed=result.is_error
    )


def _text(block: "ContentBlock") -> str:
    from mcp.types import TextResourceContents

    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"(a link to {block.uri}: {block.description or block.name})"
    if block.type != "resource":
        return f"({block.mime_type}, which cannot be shown)"
    resource = block.resource
    if isinstance(resource, TextResourceContents):
        return f"{resource.uri}:\n{resource.text}"
    if (resource.mime_type or "").startswith(("text/", "application/json")):
        return f"{resource.uri}:\n{base64.b64decode(resource.blob).decode(errors='replace')}"
    return f"({resource.uri} is {resource.mime_type or 'binary'}, which cannot be shown)"


def _revealed(secrets: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in secrets.items()}


def _redacted(error: str, server: Server) -> str:
    """Remove the headers' values, which a server may echo, with or without their scheme."""
    for value in filter(None, _revealed(server.headers).values()):
        error = error.replace(value.split()[-1], "[hidden]")
    return error
