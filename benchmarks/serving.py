"""The benchmarks' model as a bare server, without mullover's adapter in front of it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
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
    """As a request names it."""
    name: str
    """Its spec, without a URL."""


@asynccontextmanager
async def serve(spec: str) -> AsyncIterator[Server]:
    """A local model's server, with the flags that mullover gives it; or one that is running."""
    if spec.partition(":")[0] != "local":
        yield _running(spec)
        return
    async with local_server(spec, {}) as process:
        yield Server(process.url, process.key, "local", spec)


@asynccontextmanager
async def local_server(spec: str, more_flags: Mapping[str, object]) -> AsyncIterator[ServerProcess]:
    source, model, binary = weights.source(spec.partition(":")[2]), connect(spec), server_binary()
    file = weights.fetch(source) if source else weights.fetch_default(short_of_memory=False)[0]
    async with AsyncExitStack() as stack:
        sizes = {"slots": model.concurrency, "context": model.abilities.context}
        process = ServerProcess(binary, file, more_flags=more_flags, **sizes)
        stack.push_async_callback(process.stop)
        client = Client(process.url, process.key)
        stack.push_async_callback(client.close)
        while not await client.ready():
            if not process.running:
                raise RuntimeError(f"The server stopped: {process.last_error()}")
            await asyncio.sleep(0.1)
        yield process


def _running(spec: str) -> Server:
    endpoint = locate(spec, ModelSettings()) if spec.startswith("compat:") else None
    if not endpoint or urlsplit(endpoint.url).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise ValueError("This needs a model on loopback: local, or compat:NAME@URL.")
    url = endpoint.url.rstrip("/").removesuffix("/v1")
    return Server(url, endpoint.key, endpoint.model, spec.partition("@")[0])
