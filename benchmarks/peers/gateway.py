"""A sealed peer's one way to the model, on which its tokens are counted and capped.

The peer's program listens on its own loopback, and hands that socket out. It is served from here.
"""

import asyncio
import json
import socket
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
from serving import Server, serve

from peers.seal import require_peers, run_sealed


def peers_server(spec: str) -> AbstractAsyncContextManager[Server]:
    require_peers()
    return serve(spec)


@dataclass
class Gateway:
    """For one problem."""

    server: Server
    cap: int | None = None
    """Tokens, in and out."""
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    _conversation: int = 0

    @property
    def spent(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("calls", "input_tokens", "output_tokens")}

    async def run(
        self,
        program: str,
        settings: dict[str, Any],
        folder: Path | None = None,
        reading: Sequence[Path] = (),
    ) -> Any:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            serving = asyncio.create_task(self._serve(ours))
            try:
                settings = settings | {"channel": theirs.fileno()}
                return await run_sealed(
                    program, settings, folder=folder, reading=reading, pass_fds=[theirs.fileno()]
                )
            finally:
                serving.cancel()
                with suppress(asyncio.CancelledError):
                    await serving

    async def _serve(self, channel: socket.socket) -> None:
        loop, arrived = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(channel, arrived.set)
        try:
            await arrived.wait()
        finally:
            loop.remove_reader(channel)
        listener = socket.socket(fileno=socket.recv_fds(channel, 1, 1)[1][0])
        async with await asyncio.start_server(self._answer, sock=listener) as server:
            await server.serve_forever()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(head.partition(b"content-length:")[2].split()[0])
            status, body = await self._complete(json.loads(await reader.readexactly(length)))
            writer.write(
                f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nConnection: close\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode()
                + body
            )
            await writer.drain()
        finally:
            writer.close()

    async def _complete(self, request: dict[str, Any]) -> tuple[int, bytes]:
        # The conversation so far stands in for the next prompt, which errs in the peer's favour.
        if self.cap and self.input_tokens + self.output_tokens + self._conversation >= self.cap:
            return HTTPStatus.FORBIDDEN, b'{"error": {"message": "The tokens are spent."}}'
        async with httpx2.AsyncClient(timeout=None, trust_env=False) as http:
            response = await http.post(
                f"{self.server.url}/v1/chat/completions",
                json=request | {"model": self.server.model},
                headers={"Authorization": f"Bearer {self.server.key}"},
            )
        self.calls += 1
        if response.is_success:
            usage = response.json()["usage"]
            self.input_tokens += usage["prompt_tokens"]
            self.output_tokens += usage["completion_tokens"]
            self._conversation = usage["prompt_tokens"] + usage["completion_tokens"]
        return response.status_code, response.content
