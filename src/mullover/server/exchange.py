"""One request from its start to its reply, which ends early if the client leaves."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from mullover.api.options import OnEvent
from mullover.core.budget import Exhausted
from mullover.core.event import Event
from mullover.core.text import printable
from mullover.report.plain import cost
from mullover.report.tracebacks import record_failure
from mullover.server import errors
from mullover.server.completion import Answer, Completion, Json
from mullover.server.errors import ApiError

KEEP_ALIVE_SECONDS = 5
log = logging.getLogger("mullover.server")


class Exchange(Response):
    """A response whose work has begun."""

    def __init__(self, completion: Completion, work: Callable[[OnEvent], Awaitable[Answer]]):
        super().__init__()
        self._completion = completion
        self.task = asyncio.create_task(self._perform(work))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        watcher = asyncio.create_task(self._cancel_on_disconnect(receive))
        try:
            with suppress(OSError):  # The client has left.
                if self._completion.request.stream:
                    headers = {"cache-control": "no-cache", "x-accel-buffering": "no"}
                    stream = StreamingResponse(self._events(), 200, headers, "text/event-stream")
                    await stream.stream_response(send)
                else:
                    await asyncio.wait([self.task])
                    await self._plain()(scope, receive, send)
        finally:
            watcher.cancel()
            self.cancel()

    def cancel(self) -> None:
        if not self.task.cancelling():  # A second time would interrupt the run's clean-up.
            self.task.cancel()

    async def _cancel_on_disconnect(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.cancel()

    def _plain(self) -> Response:
        if isinstance(outcome := self._outcome, ApiError):
            return outcome.response(**self._completion.totals())
        return JSONResponse(self._completion.whole(outcome))

    async def _events(self) -> AsyncIterator[str]:
        yield _event(self._completion.first_chunk())
        while not (await asyncio.wait([self.task], timeout=KEEP_ALIVE_SECONDS))[0]:
            yield ": keep-alive\n\n"
        if isinstance(outcome := self._outcome, ApiError):
            yield _event(outcome.body() | self._completion.totals())
        else:
            yield "".join(map(_event, self._completion.last_chunks(outcome)))
        yield "data: [DONE]\n\n"

    @property
    def _outcome(self) -> Answer | ApiError:
        # If it was cancelled and a client is still there to read this, the server did that.
        return errors.stopping() if self.task.cancelled() else self.task.result()

    async def _perform(self, work: Callable[[OnEvent], Awaitable[Answer]]) -> Answer | ApiError:
        completion, ending = self._completion, "cancelled"
        try:
            answer = await work(self._on_event)
            ending = answer.finish_reason
            return answer
        except Exception as error:
            if not isinstance(error, ApiError | Exhausted):
                self._log(logging.ERROR, f"Error: {record_failure(error).message}")
            failure = errors.for_client(error)
            ending = failure.code
            return failure.with_traceback(None)
        finally:
            for warning in completion.request.warnings:
                self._log(logging.WARNING, f"Warning: {warning}")
            spent = cost(completion.usage)
            self._log(logging.INFO, f"{completion.request.model}, {ending}: {spent}")

    def _on_event(self, event: Event) -> None:
        if event.kind == "call" and event.usage:
            self._completion.usage += event.usage
        elif event.kind == "warning":
            self._log(logging.WARNING, f"Warning: {event.text}")

    def _log(self, level: int, text: str) -> None:
        log.log(level, "%s %s", self._completion.id, printable(text))


def _event(payload: Json) -> str:
    return f"data: {json.dumps(payload)}\n\n"
