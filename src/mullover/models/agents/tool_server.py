"""The MCP server of one launch. It runs no tool: each call waits until it is given its result."""

import asyncio
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from mullover.core.errors import ToolsUnsupported
from mullover.core.model import ToolCall, ToolSpec
from mullover.core.text import storable
from mullover.models.agents.monitor import SERVER
from mullover.models.agents.process import LONGEST_LINE

_BRIDGE = Path(__file__).with_name("bridge.py")
_ID_KEYS = ("claudecode/toolUseId", "callId")


class PendingCall(NamedTuple):
    call: ToolCall
    result: asyncio.Future[str]


class ToolServer:
    """A server for one connection, on a Unix socket in a folder that only the user can enter."""

    def __init__(self, tools: Sequence[ToolSpec], scratch: Path) -> None:
        self.tools = tools
        self.listed = False
        """The agent has asked for the tools."""
        self.pending: dict[str, PendingCall] = {}
        self.on_change: Callable[[], None] = lambda: None
        address = str(scratch / "mcp")
        self.command = [sys.executable, "-I", str(_BRIDGE), address]
        try:
            self._listener = socket.create_server(cast(Any, address), family=socket.AF_UNIX)
        except OSError as error:
            raise ToolsUnsupported(f"No socket can be made at {address}: {error}.") from None
        self._listener.setblocking(False)

    def close(self) -> None:
        self._listener.close()

    async def serve(self, process_group: int) -> None:
        connection, _ = await asyncio.get_running_loop().sock_accept(self._listener)
        self.close()
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=LONGEST_LINE)
        server = Server(SERVER, on_list_tools=self._list, on_call_tool=self._call)
        with closing(writer):
            writer.write(b"%d\n" % process_group)
            lines = cast(Any, _Lines(reader, writer))
            async with stdio_server(lines, lines) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list(self, *_: object) -> types.ListToolsResult:
        self.listed = True
        # None of them touches the user's files. With this hint, a response's calls come at once.
        hints = types.ToolAnnotations(read_only_hint=True)
        tools = [
            types.Tool(
                name=t.name, description=t.description, input_schema=t.parameters, annotations=hints
            )
            for t in self.tools
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        meta: dict[str, Any] = dict(context.meta or {})
        key = next((meta[key] for key in _ID_KEYS if key in meta), f"call_{context.request_id}")
        call = ToolCall(name=params.name, arguments=params.arguments or {}, id=key)
        self.pending[key] = pending = PendingCall(call, asyncio.Future())
        self.on_change()
        try:
            text = storable(await pending.result)
        finally:
            self.pending.pop(key, None)
            self.on_change()
        return types.CallToolResult(content=[types.TextContent(text=text)])


class _Lines:
    """A connection, as the text files that the stdio transport reads and writes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    def __aiter__(self) -> "_Lines":
        return self

    async def __anext__(self) -> str:
        with suppress(ConnectionError):
            if line := await self._reader.readline():
                return line.decode(errors="replace")
        raise StopAsyncIteration

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()
