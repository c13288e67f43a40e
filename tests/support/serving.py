"""`mullover serve` on loopback, in the test's own event loop."""

import asyncio
from contextlib import asynccontextmanager, nullcontext
from typing import NamedTuple
from unittest.mock import patch

import httpx2
from openai import AsyncOpenAI

from mullover.api.service import Service
from mullover.config import configure
from mullover.server.listener import Listener
from tests.support.scripted import Scripted

QUESTION = [{"role": "user", "content": "Who wrote Emma?"}]
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "The weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    },
}


class Served(NamedTuple):
    url: str
    client: AsyncOpenAI
    """With its usual retries."""
    http: httpx2.AsyncClient
    task: asyncio.Task

    async def ask(self, model="direct", messages=QUESTION, **fields):
        return await self.client.chat.completions.create(model=model, messages=messages, **fields)

    async def post(self, headers=None, **fields):
        body = {"model": "direct", "messages": QUESTION, **fields}
        return await self.http.post("/chat/completions", json=body, headers=headers)


def saying(text="Jane Austen.", **abilities):
    return Scripted(lambda _: text, **abilities)


@asynccontextmanager
async def serving(model, key=None, **flags):
    """`model` is a `Model`, or the spec of a stub."""
    is_spec = isinstance(model, str)
    connect = patch("mullover.api.connecting.connect", lambda *_, **__: model)
    with nullcontext() if is_spec else connect:
        service = Service(configure({"model": model if is_spec else model.name, **flags}).settings)
    listener = Listener.open("127.0.0.1", 0, key)
    http = httpx2.AsyncClient(base_url=listener.url, trust_env=False, verify=False, timeout=60)
    async with service, http:
        await service.start(print)
        task = asyncio.create_task(listener.serve(service))
        client = AsyncOpenAI(base_url=listener.url, api_key=key or "unused", http_client=http)
        try:
            yield Served(listener.url, client, http, task)
        finally:
            task.cancel()
            await asyncio.wait([task])


def error_of(response):
    """The status and code of an error, which must be in OpenAI's shape."""
    error = response.json()["error"]
    assert error.keys() == {"message", "type", "param", "code"}
    return response.status_code, error["code"]
