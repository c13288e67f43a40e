"""llama.cpp's own HTTP API, which unlike Chat Completions takes tokens and names slots."""

import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from mullover.core.errors import PromptTooLong, ProviderError
from mullover.core.text import headline
from mullover.models.local.markup import CALL, END_THINK
from mullover.models.local.sampling import Sampling

Tokens = Sequence[int]


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool = False
    computed: int = 0
    """Tokens of the prompt that the slot did not hold already."""
    generated: int = 0
    tokens: Tokens = ()
    """As sampled, with the one that ended the reply."""
    stop_word: str = ""


class Client:
    def __init__(self, url: str, key: str, on_progress: Callable[[], None] = lambda: None) -> None:
        """`on_progress` is called whenever the server has read or written more, for any request."""
        self._on_progress = on_progress
        self._http = httpx2.AsyncClient(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            trust_env=False,
            # The server drops idle connections, and a new one on loopback costs nothing.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def ready(self) -> bool:
        try:
            return (await self._http.get("/health", timeout=5)).is_success
        except httpx2.TransportError:
            return False

    async def complete(
        self, slot: int, prompt: Tokens, sampling: Sampling, on_text: Callable[[str], None]
    ) -> Completion:
        body = {
            **sampling.options,
            "prompt": prompt,
            "id_slot": slot,
            "cache_prompt": True,
            # A failed write is how the server learns promptly that the client has disconnected.
            "stream": True,
            "timings_per_token": True,
            "return_progress": True,
            "preserved_tokens": [END_THINK, CALL],  # Some files mark them as not to be shown.
        }
        written, shown, tokens = "", 0, []
        async with self._request("/completion", body) as response:
            async for event in httpx2.EventSource(response):
                chunk = json.loads(event.data)
                if "error" in chunk:
                    raise _failure(event.data, retryable=True)
                self._on_progress()
                if "prompt_progress" in chunk:
                    continue
                written += chunk["content"]
                tokens += chunk["tokens"]
                text, stopped = sampling.read(written)
                if len(text) > shown:
                    on_text(text[shown:])
                    shown = len(text)
                if stopped or chunk["stop"]:
                    return Completion(
                        text,
                        cut_off=not stopped and chunk["stop_type"] == "limit",
                        computed=chunk["timings"]["prompt_n"],
                        generated=chunk["tokens_predicted"],
                        tokens=tokens,
                        stop_word=chunk.get("stopping_word", ""),
                    )
        raise _failure("its reply broke off", retryable=True)

    async def save(self, slot: int, file: str) -> None:
        await self._post(f"/slots/{slot}?action=save", filename=file)

    async def restore(self, slot: int, file: str) -> None:
        await self._post(f"/slots/{slot}?action=restore", filename=file)

    async def apply_template(self, chat: list[dict[str, str]], *, thinking: bool) -> str:
        options = {"enable_thinking": thinking}
        reply = await self._post("/apply-template", messages=chat, chat_template_kwargs=options)
        return str(reply["prompt"])

    async def tokenize(
        self, content: str | list[str | int], *, special: bool = False, first: bool = False
    ) -> Tokens:
        """Tokenise a text, or a list of texts and tokens, each by itself."""
        options = {"parse_special": special, "add_special": first}
        return list((await self._post("/tokenize", content=content, **options))["tokens"])

    async def detokenize(self, tokens: Tokens) -> str:
        return str((await self._post("/detokenize", tokens=tokens))["content"])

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
