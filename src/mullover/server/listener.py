"""Listening on an address, until cancelled."""

import asyncio
import ipaddress
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import uvicorn

from mullover.api.service import Service
from mullover.core.errors import ConfigError
from mullover.server.app import App
from mullover.server.guard import KEY_VARIABLE, Access

_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    access: Access

    @classmethod
    def open(cls, host: str, port: int, key: str | None) -> Self:
        """Take the port. Without a key, refuse any address that another machine can reach."""
        if key and not (key.isascii() and key.isprintable()):
            raise ConfigError(f"{KEY_VARIABLE} cannot be sent in a header. Use printable ASCII.")
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise ConfigError(f"--host {host}: there is no such address. Try 127.0.0.1.") from None
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        is_loopback = ipaddress.ip_address(address[0]).is_loopback
        if not (is_loopback or key):
            raise ConfigError(
                f"--host {host} can be reached from other machines, so it needs a key. "
                f"Set {KEY_VARIABLE} to a long random text, and give that to your clients."
            )
        try:
            bound = socket.create_server(address, family=family)
        except OSError as error:
            raise ConfigError(
                f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. "
                "Give another --port or --host."
            ) from None
        return cls(bound, Access(key, host.lower() if is_loopback else None))

    @property
    def url(self) -> str:
        host, port, *_ = self.socket.getsockname()
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"

    async def serve(self, service: Service) -> None:
        """Answer requests. Once cancelled, end those in flight and wait for their clean-up."""
        app = App(service, self.access)
        config = uvicorn.Config(
            app.asgi,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config)
        serving = asyncio.create_task(server.serve([self.socket]))
        try:
            await asyncio.shield(serving)
        finally:
            server.should_exit = True
            app.stop()
            await serving


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the caller. uvicorn would wait for every run to finish."""
        yield
