"""What a provider's failure means for the run."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from mullover.core.errors import PromptTooLong, ProviderError, RateLimited
from mullover.core.text import headline, printable
from mullover.models.remote.endpoint import Endpoint

Kind = Literal[
    "quota", "rate", "key", "missing", "too long", "rejected", "unsent", "unanswered", "broken off"
]

# Each server has its own words for these, under a status that means other things too.
_TOO_LONG = re.compile(
    r"context (length|size|window)|prompt is too long|input.{0,40}(too long|exceeds)", re.IGNORECASE
)
_NO_QUOTA = re.compile(r"insufficient.(quota|credits?|balance)|credit balance", re.IGNORECASE)
_REFUSED = re.compile(
    r"invalid_prompt|content.?(filter|policy|management|exists risk)|(cyber|usage).polic"
    r"|data_inspection_failed|(input|prompt) was flagged",
    re.IGNORECASE,
)
_KINDS: dict[int | None, Kind] = {
    400: "rejected",
    401: "key",
    402: "quota",
    403: "key",
    404: "missing",
    413: "too long",
    422: "rejected",
    429: "rate",
}
_SHORTEST_SECRET = 4


@dataclass
class ApiFailure(Exception):
    text: str
    kind: Kind | None = None
    status: int | None = None
    retry_after: float | None = None
    nearest: str | None = None
    """For a model that is missing, a listed name like it."""
    code: str = ""
    in_stream: bool = False
    """It came after the reply had begun."""
    accepted: bool = False
    """It came with HTTP 200."""


def message_of(body: object) -> str:
    """Extract the server's error message from the JSON around it."""
    if isinstance(body, list) and len(body) == 1:  # as Gemini's Chat Completions has it
        body = body[0]
    while isinstance(body, dict) and (
        inner := _upstream(body) or _first(body, "error", "message", "detail")
    ):
        if isinstance(inner, str) and body.get("param"):
            return f"{inner} ({body['param']})"
        body = inner
    if isinstance(body, list) and body and all(isinstance(e, dict) and "msg" in e for e in body):
        # pydantic's errors, less the `input` that quotes the whole request.
        return "; ".join(f"{error.get('loc')}: {error['msg']}" for error in body)
    return str(body)


def _first(body: dict[str, object], *keys: str) -> object:
    return next(filter(None, map(body.get, keys)), None)


def _upstream(error: dict[str, object]) -> object:
    """Return the error that a gateway passes on, beside a vague one of its own."""
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    with suppress(ValueError, RecursionError):
        return json.loads(raw) if isinstance(raw, str) else raw
    return raw


def failure_in(payload: object) -> ApiFailure:
    """Read a body that came with HTTP 200 and holds no reply. A gateway puts the status in it."""
    error = payload.get("error") if isinstance(payload, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    return ApiFailure(
        message_of(payload), None, status, code=str(code or ""), in_stream=bool(status)
    )


def refusal_in(error: ApiFailure, endpoint: Endpoint) -> str:
    """Return the reason, if the provider declined this prompt and would take another."""
    declined = error.status in (400, 403, None) and _REFUSED.search(f"{error.code} {error.text}")
    return redacted(error.text, endpoint) if declined else ""


def redacted(text: str, endpoint: Endpoint) -> str:
    """Return a server's words on one line, without the secrets that it may echo."""
    tokens = (secret.rpartition(" ")[2] for secret in endpoint.secrets)  # as after "Bearer"
    secrets = [secret for secret in (*endpoint.secrets, *tokens) if len(secret) >= _SHORTEST_SECRET]
    for secret in sorted(filter(None, [endpoint.key, *secrets]), key=len, reverse=True):
        text = text.replace(secret, "[key]")
    return printable(headline(re.sub(r"[\w-]{1,40}\*{4,}[\w-]*", "[key]", text), 240))


def translate(error: ApiFailure, endpoint: Endpoint) -> ProviderError:
    text, status, wait = error.text, error.status, error.retry_after

    def message(problem: str, cure: str = "") -> str:
        cause = redacted(text, endpoint)
        cause = f"HTTP {status}: {cause}" if status else cause
        return f"{endpoint.spec} {problem} ({cause}). {cure}".strip()

    match _kind_of(error):
        case "quota":
            cure = "Add credit, or choose another model."
            return ProviderError(message("has no quota left", cure))
        case "rate":
            return RateLimited(message("is rate limited", "Lower --concurrency."), retry_after=wait)
        case "key":
            return ProviderError(message("refused the key", f"Check {endpoint.key_source}."))
        case "missing":
            cure = f"Check the model's name, and that the API is at {endpoint.url}."
            cure += f" Did you mean {error.nearest!r}?" if error.nearest else ""
            return ProviderError(message("was not found", cure))
        case "too long":
            cure = "Set this model's `context` in your configuration."
            return PromptTooLong(message("cannot take so long a prompt", cure))
        case "rejected":
            return ProviderError(message("refused the request", "Choose another model."))
        case "broken off":
            problem = "did not finish its reply"
            return ProviderError(message(problem, "Try again later."), retryable=True, billed=True)
        case "unsent" | "unanswered" as kind:
            problem = "could not be reached" if kind == "unsent" else "did not answer"
            cure = f"Check the network, and the server at {endpoint.url}."
            return ProviderError(message(problem, cure), retryable=True, billed=kind != "unsent")
    if status:
        retryable = status >= 500 or status in (408, 409, 425)
        cure = "Try again later." if retryable else f"Check that the API is at {endpoint.url}."
        return ProviderError(
            message("failed", cure),
            retryable=retryable,
            retry_after=wait,
            # A gateway gave up, but the model may not have.
            billed=error.in_stream or status in (504, 524),
        )
    cure = f"Check that the API is at {endpoint.url}, and any proxy on the way."
    return ProviderError(message("sent an unreadable reply", cure), retryable=True, billed=True)


def _kind_of(error: ApiFailure) -> Kind | None:
    if error.status == 402 or _NO_QUOTA.search(f"{error.code} {error.text}"):
        return "quota"
    if error.code in ("tool_use_failed", "json_validate_failed"):  # the model's mistake, at Groq
        return "broken off"
    if error.in_stream and not (error.status or error.kind):
        return "broken off"
    kind = error.kind or _KINDS.get(error.status)
    too_long = error.status == 413 or _TOO_LONG.search(error.text)
    return "too long" if kind == "rejected" and too_long else kind
