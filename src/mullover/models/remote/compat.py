"""Any Chat Completions server.

An SDK knows nothing of such a server, and would cost a second to load and 3 ms a call.
"""

import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from mullover.core.model import Abilities, ModelReply, ModelRequest
from mullover.models.prefill import continuation, instruction
from mullover.models.remote.dialect import Dialect, schema_name
from mullover.models.remote.endpoint import PROVIDERS, Endpoint
from mullover.models.remote.failures import Complaint, Kind, words_of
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
_UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


class CompatModel(RemoteModel):
    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        super().__init__(endpoint)
        self.price, self._dialect = settings.price, Dialect(frozenset({"prefill"}))
        context = settings.context or PROVIDERS[endpoint.provider].context
        self.abilities = Abilities(context=context, json_schema=True, small=bool(settings.small))
        self._url = httpx2.URL(f"{endpoint.url}/chat/completions")
        key = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        self._headers = {"User-Agent": "mullover", **key}

    def _connect(self) -> None:
        self._idle = [self._client()]

    async def _send(self, request: ModelRequest, dialect: Dialect) -> ModelReply:
        body = {"model": self._endpoint.model, **_body(request, dialect)}
        # A client each, since a shared one looks over all its connections twice a request.
        idle = self._idle
        http = idle.pop() if idle else self._client()
        try:
            response = await http.post(self._url, json=body, headers=self._headers)
        except httpx2.RequestError as error:
            kind: Kind = "unsent" if isinstance(error, _UNSENT) else "unanswered"
            raise Complaint(str(error) or type(error).__name__, kind) from None
        finally:
            idle.append(http)
        payload: Any = response.text
        with suppress(ValueError, RecursionError):
            payload = response.json()
        if not response.is_success:
            status, wait = response.status_code, _retry_after(response.headers)
            has_no_quota = "insufficient_quota" in response.text  # as its code, not its message
            known = "quota" if has_no_quota else _KINDS.get(status)
            raise Complaint(words_of(payload), known, status, wait)
        try:
            return _reply(payload, request)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Complaint(words_of(payload)) from None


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


def _retry_after(headers: httpx2.Headers) -> float | None:
    """It is given in seconds, or as a date."""
    value = headers.get("Retry-After", "")
    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(ValueError):
            if math.isfinite(seconds := read(value)):
                return max(seconds, 0)
    return None
