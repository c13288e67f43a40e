"""llama.cpp's own HTTP API, which unlike Chat Completions takes tokens and names slots."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from mullover.core.errors import PromptTooLong, ProviderError
from mullover.core.model import Message
from mullover.core.text import headline, storable
from mullover.models.local.sampling import Sampling
from mullover.models.turns import turns

Tokens = Sequence[int]

_PLACEHOLDER = re.compile(r"MULLOVER(\d+)TURN")


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool
    computed: int
    """Tokens of the prompt that the slot did not hold already."""
    generated: int


class Client:
    def __init__(self, url: str, key: str) -> None:
        self._http = httpx2.AsyncClient(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            trust_env=False,
            # The server drops idle connections, and a new one on loopback costs nothing.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )
        self._templates: dict[tuple[str, ...], list[Tokens | int]] = {}

    async def close(self) -> None:
        await self._http.aclose()

    async def ready(self) -> bool:
        try:
            return (await self._http.get("/health", timeout=5)).is_success
        except httpx2.TransportError:
            return False

    async def prompt(self, messages: Sequence[Message], prefill: str) -> Tokens:
        """The chat template around the messages, and then the prefill exactly as it is.

        Only the template is read for special tokens, so `<|im_end|>` in a message stays text.
        """
        chat = turns(messages)
        tokens: list[int] = []
        for part in await self._template(tuple(turn.role for turn in chat)):
            tokens += await self._tokenize(chat[part].content) if isinstance(part, int) else part
        return [*tokens, *await self._tokenize(storable(prefill))]

    async def complete(self, slot: int, prompt: Tokens, sampling: Sampling) -> Completion:
        body = {
            **sampling.options,
            "prompt": prompt,
            "id_slot": slot,
            "cache_prompt": True,
            # A failed write is how the server learns promptly that the client has disconnected.
            "stream": True,
            "timings_per_token": True,
        }
        written = ""
        async with self._request("/completion", body) as response:
            async for event in httpx2.EventSource(response):
                chunk = json.loads(event.data)
                if "error" in chunk:
                    raise _failure(event.data, retryable=True)
                written += chunk["content"]
                text, stopped = sampling.read(written)
                if stopped or chunk["stop"]:
                    return Completion(
                        text,
                        cut_off=not stopped and chunk["stop_type"] == "limit",
                        computed=chunk["timings"]["prompt_n"],
                        generated=chunk["tokens_predicted"],
                    )
        raise _failure("its reply broke off", retryable=True)

    async def save(self, slot: int, file: str) -> None:
        await self._post(f"/slots/{slot}?action=save", filename=file)

    async def restore(self, slot: int, file: str) -> None:
        await self._post(f"/slots/{slot}?action=restore", filename=file)

    async def _template(self, roles: tuple[str, ...]) -> list[Tokens | int]:
        """Return the chat template for these roles: its tokens, with turn indexes between them."""
        if roles not in self._templates:
            chat = [{"role": role, "content": f"MULLOVER{n}TURN"} for n, role in enumerate(roles)]
            text = (await self._post("/apply-template", messages=chat))["prompt"]
            self._templates[roles] = [
                int(part) if n % 2 else await self._tokenize(part, special=True, first=n == 0)
                for n, part in enumerate(_PLACEHOLDER.split(text))
            ]
        return self._templates[roles]

    async def _tokenize(self, text: str, *, special: bool = False, first: bool = False) -> Tokens:
        if not (text or first):
            return []
        reply = await self._post(
            "/tokenize", content=text, parse_special=special, add_special=first
        )
        return list(reply["tokens"])

    async def _post(self, path: str, **body: object) -> Any:
        async with self._request(path, body) as response:
            return json.loads(await response.aread())

    @asynccontextmanager
    async def _request(self, path: str, body: object) -> AsyncIterator[httpx2.Response]:
        try:
            async with self._http.stream("POST", path, json=body) as response:
                if response.is_error:
                    await response.aread()
                    raise _failure(response.text, retryable=response.is_server_error)
                yield response
        except httpx2.TransportError as error:
            raise _failure(str(error) or type(error).__name__, retryable=True) from None


def _failure(cause: str, *, retryable: bool) -> ProviderError:
    if "exceed_context_size" in cause:  # The server keeps to what the model was trained for.
        return PromptTooLong("The prompt is too long for the local model. Lower its `context`.")
    return ProviderError(f"The local server failed: {headline(cause, 300)}", retryable=retryable)
