"""Errors in OpenAI's shape, and what a client may be told of a run that failed."""

from dataclasses import dataclass
from typing import Any

from starlette.responses import JSONResponse

from mullover.context.context import ContextOverflow
from mullover.core.budget import Exhausted
from mullover.core.errors import PromptTooLong, ProviderError, ToolsUnsupported

SEE_LOG = "The server's log has the cause."


@dataclass
class ApiError(Exception):
    status: int
    code: str
    message: str
    param: str | None = None
    may_retry: bool = False
    """Unless told not to, OpenAI's clients repeat a request that failed, and each try is paid."""

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        error = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return {"error": error}

    def response(self, **more: object) -> JSONResponse:
        headers = {"x-should-retry": str(self.may_retry).lower()}
        if self.status == 401:
            headers["www-authenticate"] = "Bearer"
        return JSONResponse(self.body() | more, self.status, headers)


def invalid(param: str | None, message: str, code: str = "invalid_value") -> ApiError:
    return ApiError(400, code, message, param)


def too_long() -> ApiError:
    message = "The messages do not fit the model's context. Shorten them."
    return invalid("messages", message, "context_length_exceeded")


def budget_exhausted() -> ApiError:
    message = (
        "The request's budget ran out before there was an answer. Use a cheaper technique, "
        "such as direct, or ask the server's owner for higher limits."
    )
    return ApiError(402, "budget_exhausted", message)


def stopping() -> ApiError:
    return ApiError(503, "server_stopping", "The server is stopping. Try again once it is back.")


def for_client(error: Exception) -> ApiError:
    """Describe a failure without its own words, which may hold the owner's URLs and paths."""
    match error:
        case ApiError():
            return error
        case Exhausted():
            return budget_exhausted()
        case ContextOverflow() | PromptTooLong():
            return too_long()
        case ToolsUnsupported():
            message = f"The model does not take these tools. Check their schemas. {SEE_LOG}"
            return invalid("tools", message, "unsupported_parameter")
        case ProviderError():
            return ApiError(502, "provider_error", f"The model's provider failed. {SEE_LOG}")
    return ApiError(500, "internal_error", f"The server failed. {SEE_LOG}")
