"""The benchmarks' model as a bare server, without mullover's adapter in front of it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from mullover.models.local import weights
from mullover.models.local.client import Client
from mullover.models.local.install import server_binary
from mullover.models.local.process import ServerProcess
from mullover.models.remote.endpoint import locate
from mullover.models.spec import ModelSettings, connect

MODEL = f"local:{weights.SMOLLM2}"
"""Named in full, since what `local` means depends on the machine."""


@dataclass(frozen=True)
class Server:
    url: str
    """Without `/v1`."""
    key: str
    model: str


@asynccontextmanager
async def serve(spec: str) -> AsyncIterator[Server]:
    """A local model's server, with the flags that mullover gives it; or one that is running."""
    provider, _, name = spec.partition(":")
    if provider != "local":
        yield _running(spec)
        return
    source, model = weights.source(name), connect(spec)
    file = weights.fetch(source) if source else weights.fetch_default(short_of_memory=False)[0]
    async with AsyncExitStack() as stack:
        context = model.abilities.context
        process = ServerProcess(server_binary(), file, slots=model.concurrency, context=context)
        stack.push_async_callback(process.stop)
        client = Client(process.url, process.key)
        stack.push_async_callback(client.close)
        while not await client.ready():
            if not process.running:
                raise RuntimeError(f"The server stopped: {process.last_error()}")
            await asyncio.sleep(0.1)
        yield Server(process.url, process.key, "local")


def _running(spec: str) -> Server:
    endpoint = locate(spec, ModelSettings()) if spec.startswith("compat:") else None
    if not endpoint or urlsplit(endpoint.url).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise ValueError("This needs a model on loopback: local, or compat:NAME@URL.")
    return Server(endpoint.url.rstrip("/").removesuffix("/v1"), endpoint.key, endpoint.model)
