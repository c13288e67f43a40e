"""The routes."""

import time

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mullover.api.service import Service
from mullover.report.tracebacks import record_failure
from mullover.server import errors
from mullover.server.completion import Completion, Json
from mullover.server.errors import ApiError
from mullover.server.exchange import Exchange, log
from mullover.server.guard import Access, Guard
from mullover.server.options import MODELS, require_model
from mullover.server.passthrough import Passthrough
from mullover.server.request import ChatRequest
from mullover.server.solving import TechniqueRun

MAX_BODY = 2 * 2**20
MAX_RUNNING = 256


class App:
    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._started = service, int(time.time())
        self._running: set[Exchange] = set()
        self._is_stopping = False
        routes = [
            Route("/v1/chat/completions", self._complete, methods=["POST"]),
            Route("/v1/models", self._models),
            Route("/v1/models/{name:path}", self._model),
        ]
        kinds = (ApiError, HTTPException, ClientDisconnect, Exception)
        handlers = dict.fromkeys(kinds, _error_response)
        self.asgi = Guard(Starlette(routes=routes, exception_handlers=handlers), access)

    def stop(self) -> None:
        """Cancel the requests in flight, and take no more."""
        self._is_stopping = True
        for exchange in self._running:
            exchange.cancel()

    async def _complete(self, request: Request) -> Response:
        chat = ChatRequest.parse(await _json_body(request))
        work = (Passthrough if chat.passes_through else TechniqueRun)(chat, self._service)
        if self._is_stopping:
            raise errors.stopping()
        if len(self._running) >= MAX_RUNNING:
            message = f"The server has {MAX_RUNNING} requests in flight. Try again shortly."
            raise ApiError(429, "rate_limit_exceeded", message, may_retry=True)
        self._running.add(exchange := Exchange(Completion(chat), work))
        exchange.task.add_done_callback(lambda _: self._running.discard(exchange))
        return exchange

    async def _models(self, request: Request) -> Response:
        return JSONResponse({"object": "list", "data": list(map(self._described, MODELS))})

    async def _model(self, request: Request) -> Response:
        require_model(name := request.path_params["name"])
        return JSONResponse(self._described(name))

    def _described(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "mullover"}


async def _json_body(request: Request) -> bytes:
    """Read the body, counting as it comes: a chunked one declares no length."""
    if request.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
        raise ApiError(415, "unsupported_media_type", "Send Content-Type: application/json.")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            message = f"The request is over {MAX_BODY:,} bytes. Shorten it."
            raise ApiError(413, "request_too_large", message)
    return bytes(body)


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        routes = "POST /v1/chat/completions and GET /v1/models"
        message = f"{error.detail}. This server has {routes}, so a base URL ends in /v1."
        return ApiError(error.status_code, "unknown_url", message).response()
    if not isinstance(error, ApiError | ClientDisconnect):
        log.error("Error: %s", record_failure(error).message)
    return errors.for_client(error).response()
