"""A model behind an HTTP API."""

import ssl
from abc import abstractmethod
from functools import cached_property
from urllib.parse import urlsplit

import httpx2

from mullover.core.errors import PromptTooLong, ProviderError
from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.models.remote.dialect import Dialect
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.failures import Complaint, translate

# The runtime ends a request at the user's time-out. This only has to be longer.
_TIMEOUT = httpx2.Timeout(24 * 3600, connect=15)


class RemoteModel(Model):
    """Learns from refusals what its server accepts."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.name, self._endpoint, self._dialect = endpoint.spec, endpoint, Dialect()
        self._clients: list[httpx2.AsyncClient] = []
        self._connect()

    @abstractmethod
    async def _send(self, request: ModelRequest, dialect: Dialect) -> ModelReply:
        """One attempt. Raises `Complaint`."""

    @abstractmethod
    def _connect(self) -> None:
        """Get ready to send, with clients from `_client`."""

    def _client(self) -> httpx2.AsyncClient:
        """A new one, which is closed with the model."""
        on_this_machine = urlsplit(self._endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
        client = httpx2.AsyncClient(
            timeout=_TIMEOUT,
            limits=httpx2.Limits(max_connections=None),
            verify=self._certificates,
            trust_env=not on_this_machine,  # A proxy's loopback is not ours.
        )
        self._clients.append(client)
        return client

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """They take 25 ms to load, so plain HTTP gets a context that trusts none."""
        if urlsplit(self._endpoint.url).scheme == "https":
            return httpx2.create_ssl_context()
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    async def close(self) -> None:
        while self._clients:
            await self._clients.pop().aclose()

    async def complete(self, request: ModelRequest) -> ModelReply:
        if not self._clients:  # A model may serve one run after another.
            self._connect()
        dialect = self._dialect
        try:
            return await self._send(request, dialect)
        except Complaint as complaint:
            # Not chained, since the server's own words may hold the key.
            raise self._failure(complaint, request, dialect) from None

    def _failure(self, complaint: Complaint, request: ModelRequest, sent: Dialect) -> ProviderError:
        failure = translate(complaint, self._endpoint)
        if complaint.status not in (400, 422) or type(failure) is PromptTooLong:
            return failure
        # Judged by what this request sent, since others in flight may have taught us the same.
        if lesson := sent.lesson(request, complaint.said):
            self._dialect = self._dialect.after(lesson)
            return ProviderError(str(failure), retryable=True, retry_after=0)
        return failure
