"""The HTTP client beneath every SDK. It sees what they hide: each byte, and the reply's form."""

import codecs
import json
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import httpx2

from mullover.core.errors import ConfigError
from mullover.models.remote import route
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.failures import ApiFailure

Json = dict[str, Any]

_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type"}
_BODY_HEADERS = {"content-length", "content-encoding", "transfer-encoding"}
# The runtime ends a request at the user's time-out. This only has to be longer.
_TIMEOUT = httpx2.Timeout(24 * 3600, connect=15)
_UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


class Codec:
    """The translation between an SDK and a server, for one request. This one changes nothing."""

    def request(self, url: str, body: Json) -> tuple[str, Json]:
        return url, body

    def is_stream(self, start: str) -> bool:
        """Whether a reply is server-sent events. Its content type cannot be trusted."""
        return start.startswith((":", "d", "e", "i", "r"))  # a comment, or a field's name

    def whole(self, text: str) -> str:
        return text

    def events(self, pieces: AsyncIterator[str]) -> AsyncIterator[str]:
        return pieces


@dataclass
class Exchange:
    """One request and its reply."""

    codec: Codec
    edit: Callable[[Json], Json]
    """The last changes to the request's body."""
    on_data: Callable[[], None]
    streamed: bool
    """The form that the SDK expects. It changes if the server answers in the other."""
    status: int | None = None
    failure: ApiFailure | None = None
    """What went wrong beneath the SDK, which wraps or loses it."""
    unread: httpx2.Response | None = None
    """A reply in the other form. The SDK's next request gets it, and is not sent."""
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)

    @asynccontextmanager
    async def current(self) -> AsyncIterator[None]:
        token = _EXCHANGE.set(self)
        try:
            async with self.cleanup:
                yield
        finally:
            _EXCHANGE.reset(token)


_EXCHANGE: ContextVar[Exchange] = ContextVar("exchange")


class HttpClient(httpx2.AsyncClient):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        try:
            super().__init__(
                timeout=_TIMEOUT,
                limits=httpx2.Limits(max_connections=None),
                **route.client_options(endpoint.url),
            )
        except ImportError:
            raise ConfigError(route.NO_SOCKS) from None

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        exchange = _EXCHANGE.get()
        if exchange.unread:
            return exchange.unread
        try:
            response, streamed = await self._receive(self._edited(request, exchange), exchange)
        except (ApiFailure, httpx2.RequestError) as error:
            exchange.failure = _failure(error)
            raise
        if response.is_success and streamed != exchange.streamed:
            exchange.unread, exchange.streamed = response, streamed
            raise httpx2.DecodingError("The reply is not in the form that was asked for.")
        return response

    def _edited(self, request: httpx2.Request, exchange: Exchange) -> httpx2.Request:
        endpoint, headers = self._endpoint, _without_body_headers(request.headers)
        if endpoint.provider in ("openrouter", "ollama", "compat"):
            # The SDK adds headers from OPENAI_* variables, which are for OpenAI alone.
            plain = {name: headers[name] for name in headers if name in _PLAIN_HEADERS}
            headers = httpx2.Headers(plain | endpoint.base_headers)
        headers.update(endpoint.headers)
        url, body = exchange.codec.request(str(request.url), json.loads(request.content))
        content = json.dumps(exchange.edit(body), separators=(",", ":"))
        return httpx2.Request(
            request.method, url, headers=headers, content=content, extensions=request.extensions
        )

    async def _receive(
        self, request: httpx2.Request, exchange: Exchange
    ) -> tuple[httpx2.Response, bool]:
        """Send the request. Return the reply as the SDK should read it, and whether it streams."""
        response = await super().send(request, stream=True, follow_redirects=False)
        exchange.cleanup.push_async_callback(response.aclose)
        exchange.status = response.status_code
        pieces, start = _pieces(response, exchange), ""
        while not start and (piece := await anext(pieces, None)) is not None:
            start = piece.lstrip()
        headers = _without_body_headers(response.headers)
        content: bytes | AsyncIterator[bytes]
        if streamed := response.is_success and exchange.codec.is_stream(start):
            headers["Content-Type"] = "text/event-stream"
            content = _encoded(exchange.codec.events(_chain(start, pieces)), exchange)
        else:
            text = "".join([piece async for piece in _chain(start, pieces)])
            headers["Content-Type"] = "application/json"
            content = (exchange.codec.whole(text) if response.is_success else text).encode()
        read = httpx2.Response(exchange.status, headers=headers, content=content, request=request)
        return read, streamed


def _without_body_headers(headers: httpx2.Headers) -> httpx2.Headers:
    kept = [pair for pair in headers.raw if pair[0].decode("latin-1").lower() not in _BODY_HEADERS]
    return httpx2.Headers(kept)


async def _pieces(response: httpx2.Response, exchange: Exchange) -> AsyncIterator[str]:
    """Read the reply as UTF-8, whatever its label says."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    async for data in response.aiter_bytes():
        exchange.on_data()
        yield decoder.decode(data)


async def _chain(start: str, rest: AsyncIterator[str]) -> AsyncIterator[str]:
    yield start
    async for piece in rest:
        yield piece


async def _encoded(events: AsyncIterator[str], exchange: Exchange) -> AsyncIterator[bytes]:
    try:
        async for event in events:
            yield event.encode()
    except (ApiFailure, httpx2.RequestError) as error:
        exchange.failure = _failure(error)
        raise


def _failure(error: ApiFailure | httpx2.RequestError) -> ApiFailure:
    if isinstance(error, ApiFailure):
        return error
    if isinstance(error, httpx2.ProxyError):
        return ApiFailure(f"the proxy said {error}", "unsent")
    text = str(error) or type(error).__name__
    return ApiFailure(text, "unsent" if isinstance(error, _UNSENT) else "unanswered")
