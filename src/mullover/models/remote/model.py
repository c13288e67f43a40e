"""A model behind an HTTP API."""

from abc import abstractmethod

from mullover.core.errors import PromptTooLong, ProviderError
from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.models.remote.dialect import Dialect
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.failures import ApiFailure, translate


class RemoteModel(Model):
    """A remote model, which learns from rejected requests what its server accepts."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.name, self._endpoint, self._dialect = endpoint.spec, endpoint, Dialect()

    @abstractmethod
    async def _send(self, request: ModelRequest, dialect: Dialect) -> ModelReply:
        """One attempt. Raises `ApiFailure`. It may follow `close`, when another run has begun."""

    async def complete(self, request: ModelRequest) -> ModelReply:
        dialect = self._dialect
        try:
            return await self._send(request, dialect)
        except ApiFailure as error:
            # Not chained, since the server's own words may hold the key.
            raise self._failure(error, request, dialect) from None

    def _failure(self, error: ApiFailure, request: ModelRequest, sent: Dialect) -> ProviderError:
        failure = translate(error, self._endpoint)
        if error.status not in (400, 422) or type(failure) is PromptTooLong:
            return failure
        # Judged by what this request sent, since others in flight may have taught us the same.
        if restrictions := sent.restrictions(request, error.text):
            self._dialect = self._dialect.after(restrictions)
            return ProviderError(str(failure), retryable=True, retry_after=0)
        return failure
