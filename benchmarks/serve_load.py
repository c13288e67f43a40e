"""Many requests at once through `mullover serve`, against a stub.

python benchmarks/serve_load.py [--requests 200] [--waves 10]

The stub answers no request of a wave until it holds them all, and then answers in reverse order.
Every other request is streamed. The server is a process of its own, with at most 1,024 open files.
It exits with 1 if a reply is lost or mixed up, or if memory or open files grow.
"""

import argparse
import asyncio
import json
import os
import re
import resource
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

import httpx2
import psutil
from openai import AsyncOpenAI, OpenAIError

OPEN_FILES = 1024
_WAVE_SECONDS = 120
_MOST_GROWTH = 1.03  # of memory, over the second half of the waves


class Wave(NamedTuple):
    in_flight: int
    right: int
    seconds: float
    megabytes: float
    files_at_peak: int
    files_after: int


class Stub:
    """A Chat Completions server that repeats a request's tag, and counts its number as usage."""

    def __init__(self) -> None:
        self.held: asyncio.Queue[asyncio.Event] = asyncio.Queue()

    async def handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        body = await reader.readexactly(int(re.findall(r"content-length: (\d+)", head)[0]))
        tags = re.findall(r"tag-\d+-\d+", body.decode())
        self.held.put_nowait(released := asyncio.Event())
        await released.wait()
        delta = {"role": "assistant", "content": " ".join(tags)}
        tokens = int(tags[0].rpartition("-")[2])
        chunk = {
            "id": "stub",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "stub",
            "choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1},
        }
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close"
        writer.write(f"{head}\r\n\r\ndata: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())
        writer.close()


@asynccontextmanager
async def started(spec: str, requests: int) -> AsyncIterator[tuple[psutil.Process, str]]:
    """Yield the server's process and its URL."""
    with tempfile.TemporaryDirectory() as home:
        env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "mullover", "serve", "-m", spec, "--port", "0"),
            env=env | {"HOME": home, "MULLOVER_CONCURRENCY": str(requests)},
            stderr=asyncio.subprocess.PIPE,
            preexec_fn=partial(resource.setrlimit, resource.RLIMIT_NOFILE, (OPEN_FILES,) * 2),
        )
        assert process.stderr
        greeting = (await process.stderr.readline()).decode()
        log = asyncio.create_task(process.stderr.read())
        if not greeting.startswith("Serving"):
            sys.exit(f"The server did not start. {greeting}")
        try:
            yield psutil.Process(process.pid), greeting.split()[-1]
        finally:
            process.terminate()
            await asyncio.gather(log, process.wait())


async def is_answered(client: AsyncOpenAI, wave: int, number: int) -> bool:
    """Return whether the reply has this request's own text and its own usage."""
    tag = f"tag-{wave}-{number}"
    messages = [{"role": "user", "content": f"Who is {tag}?"}]
    create = partial(client.chat.completions.create, model="direct", messages=messages)
    try:
        if number % 2:
            reply = await create()
            text, usage = reply.choices[0].message.content, reply.usage
        else:
            stream = await create(stream=True, stream_options={"include_usage": True})
            *chunks, last = [chunk async for chunk in stream]
            text, usage = "".join(c.choices[0].delta.content or "" for c in chunks), last.usage
    except OpenAIError:
        return False
    return (text, usage.prompt_tokens) == (tag, number)


async def one_wave(stub: Stub, server: psutil.Process, url: str, wave: int, requests: int) -> Wave:
    http = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None), trust_env=False)
    options = {"api_key": "unused", "max_retries": 0, "timeout": 2 * _WAVE_SECONDS}
    async with AsyncOpenAI(base_url=url, http_client=http, **options) as client:
        began, held = time.perf_counter(), []
        replies = asyncio.gather(*(is_answered(client, wave, n + 1) for n in range(requests)))
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAVE_SECONDS):
                while len(held) < requests:
                    held.append(await stub.held.get())
        peak = server.num_fds()
        for released in reversed(held):
            released.set()
        right, seconds = sum(await replies), time.perf_counter() - began
    while any(c.status != psutil.CONN_LISTEN for c in server.net_connections("tcp")):
        if time.perf_counter() > began + seconds + 10:  # Then they have leaked, and are counted.
            break
        await asyncio.sleep(0.05)
    return Wave(len(held), right, seconds, server.memory_info().rss / 1e6, peak, server.num_fds())


async def measure(requests: int, waves: int) -> list[Wave]:
    stub = Stub()
    async with await asyncio.start_server(stub.handle, "127.0.0.1", 0, backlog=requests) as model:
        spec = f"compat:stub@http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
        async with started(spec, requests) as (server, url):
            return [await one_wave(stub, server, url, wave, requests) for wave in range(waves)]


def faults(waves: list[Wave], requests: int) -> list[str]:
    middle, last = waves[(len(waves) - 1) // 2], waves[-1]
    checks = {
        "Not all requests were in flight together.": any(w.in_flight < requests for w in waves),
        "A reply was lost or mixed up.": any(wave.right < requests for wave in waves),
        "Open files grew.": last.files_after > waves[0].files_after,
        "Memory grew.": last.megabytes > middle.megabytes * _MOST_GROWTH,
    }
    return [fault for fault, found in checks.items() if found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--waves", type=int, default=10)
    arguments = parser.parse_args()
    waves = asyncio.run(measure(arguments.requests, arguments.waves))
    print("| Wave | In flight | Right | Seconds | Memory, MB | Open files at peak | After |")
    print("|---" * 7 + "|")
    for number, wave in enumerate(waves, 1):
        print(f"| {number} |" + " {} | {} | {:.1f} | {:.1f} | {} | {} |".format(*wave))
    sys.exit(" ".join(faults(waves, arguments.requests)) or 0)


if __name__ == "__main__":
    main()
