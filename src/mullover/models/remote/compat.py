"""Any Chat Completions server.

An SDK knows nothing of such a server, and would cost a second to load and 3 ms a call.
httpx would take longer over a call than all the rest of the engine does.
"""

import json
import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from mullover.core.errors import ProviderError
from mullover.core.model import Abilities, ModelReply, ModelRequest
from mullover.models.prefill import continuation, instruction
from mullover.models.remote import route
from mullover.models.remote.dialect import Dialect, schema_name
from mullover.models.remote.endpoint import PROVIDERS, Endpoint
from mullover.models.remote.failures import ApiFailure, Kind, message_of
from mullover.models.remote.model import RemoteModel
from mullover.models.settings import ModelSettings
from mullover.models.turns import turns

_KINDS: dict[int, Kind] = {
    400: "rejected",
    401: "key",
    402: "quota",
    403: "key",
    404: "missing",
    413: "too long",
    422: "rejected",
    429: "rate",
}
_UNSENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


class CompatModel(RemoteModel):
    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        super().__init__(endpoint)
        self.price, self._dialect = settings.price, Dialect(frozenset({"prefill"}))
        context = settings.context or PROVIDERS[endpoint.provider].context
        self.abilities = Abilities(context=context, json_schema=True, small=bool(settings.small))
        self._url, self._proxy = f"{endpoint.url}/chat/completions", route.proxy_for(endpoint.url)
        self._trusted = route.certificates(self._url, self._proxy)
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _connect(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._trusted),
            headers={"User-Agent": "mullover"},
            proxy=self._proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=route.CONNECT_SECONDS),
        )

    async def _post(self, body: object) -> tuple[aiohttp.ClientResponse, str]:
        self._session = self._session or self._connect()
        # Not among the session's headers, which a proxy would be shown too.
        key = {"Authorization": f"Bearer {self._endpoint.key}"} if self._endpoint.key else {}
        try:
            asking = self._session.post(self._url, json=body, headers=key, allow_redirects=False)
            async with asking as response:
                return response, (await response.read()).decode("utf-8-sig", "replace")
        except _UNSENT as error:
            raise ApiFailure(str(error), "unsent") from None
        except ValueError:  # Its words, like those of the next two, may quote a proxy's password.
            raise ProviderError(
                f"Nothing can be sent to {self.name}. Check its URL, and that of any proxy."
            ) from None
        except aiohttp.ClientHttpProxyError as error:
            raise ApiFailure(f"the proxy said {error.status} {error.message}", "unsent") from None
        except aiohttp.ClientResponseError as error:
            raise ApiFailure(error.message) from None
        except aiohttp.ClientError as error:
            raise ApiFailure(str(error) or type(error).__name__, "unanswered") from None

    async def _send(self, request: ModelRequest, dialect: Dialect) -> ModelReply:
        response, text = await self._post({"model": self._endpoint.model} | _body(request, dialect))
        payload: Any = text
        with suppress(ValueError, RecursionError):
            payload = json.loads(text)
        if (status := response.status) >= 300:
            wait = _retry_after(response.headers.get("Retry-After", ""))
            has_no_quota = "insufficient_quota" in text  # as its code, not its message
            known = "quota" if has_no_quota else _KINDS.get(status)
            raise ApiFailure(message_of(payload), known, status, wait)
        try:
            return _reply(payload, request)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ApiFailure(message_of(payload)) from None


def _body(request: ModelRequest, dialect: Dialect) -> dict[str, object]:
    sends, asked = dialect.options(request), [instruction(request.prefill)]
    chat = turns([*request.messages, *(asked if request.prefill.strip() else [])])
    schema = request.json_schema or {}
    shape = {"name": schema_name(schema), "schema": schema, "strict": True}
    options = {
        "temperature": ("temperature", request.temperature),
        "seed": ("seed", (request.seed or 0) % 2**31),
        "stop": ("stop", request.stop),
        "json_schema": ("response_format", {"type": "json_schema", "json_schema": shape}),
    }
    return {
        "messages": [{"role": turn.role, "content": turn.content} for turn in chat],
        # The newer name comes second, since some servers silently ignore it.
        "max_tokens" if "cap_name" in sends else "max_completion_tokens": dialect.cap(request),
        **dict(entry for option, entry in options.items() if option in sends),
    }


def _reply(payload: Any, request: ModelRequest) -> ModelReply:
    choice, usage = payload["choices"][0], payload.get("usage") or {}
    written = choice["message"].get("content") or ""
    if isinstance(written, list):
        written = "".join(part["text"] for part in written if part.get("type") == "text")
    text, stopped = continuation(written, request, echoed=True)
    cut_off = choice.get("finish_reason") == "length" and not stopped
    if not usage.get("prompt_tokens"):  # No prompt is empty, so the server did not say.
        return ModelReply(text=text, cut_off=cut_off)
    return ModelReply(
        text=text,
        cut_off=cut_off,
        input_tokens=usage["prompt_tokens"],
        output_tokens=usage.get("completion_tokens") or (None if text else 0),
        cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
    )


def _retry_after(value: str) -> float | None:
    """Parse a `Retry-After` header, which is in seconds or a date."""
    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(ValueError):
            if math.isfinite(seconds := read(value)):
                return max(seconds, 0)
    return None
