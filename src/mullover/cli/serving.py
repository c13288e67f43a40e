"""The command `serve`."""

import asyncio
import logging
import os
import resource
from contextlib import suppress
from typing import Any

from mullover.api.service import Service
from mullover.cli.output import Output
from mullover.config import configure
from mullover.server.exchange import log
from mullover.server.guard import KEY_VARIABLE
from mullover.server.listener import Listener

_OPEN_FILES = 8192


async def serve(
    output: Output, host: str, port: int, models: list[str] | None = None, **limits: Any
) -> int:
    # The current folder plays no part, so neither does its mullover.toml.
    settings = configure({"model": models, **limits}).settings
    listener = Listener.open(host, port, os.environ.get(KEY_VARIABLE, "").strip() or None)
    _allow_more_open_files()
    with listener.socket, suppress(asyncio.CancelledError):  # A signal is the normal way to end.
        async with Service(settings) as service:
            await service.start(output.warn)
            output.note(f"Serving {', '.join(service.specs)} at {listener.url}")
            output.note(f"Each request may spend {service.budget}. Ctrl-C stops.")
            log.addHandler(handler := logging.StreamHandler())
            handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%F %T"))
            log.setLevel(logging.INFO)
            await listener.serve(service)
    return 0


def _allow_more_open_files() -> None:
    """Raise the soft limit, which is 256 on macOS. Each request and each sandbox takes a few."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
