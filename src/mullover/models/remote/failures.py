"""What a provider's failure means for the run."""

import re
from dataclasses import dataclass
from typing import Literal

from mullover.core.errors import PromptTooLong, ProviderError, RateLimited
from mullover.core.text import headline, printable
from mullover.models.remote.endpoint import Endpoint

Kind = Literal["quota", "rate", "key", "missing", "too long", "rejected", "unsent", "unanswered"]

# Each server has its own words for these, under a status that means other things too.
_TOO_LONG = re.compile(
    r"context (length|size|window)|prompt is too long|input.{0,40}(too long|exceeds)", re.IGNORECASE
)
_NO_QUOTA = re.compile(r"insufficient.(quota|credits?|balance)|credit balance", re.IGNORECASE)


@dataclass
class ApiFailure(Exception):
    text: str
    kind: Kind | None = None
    status: int | None = None
    retry_after: float | None = None
    nearest: str | None = None
    """For a model that is missing, a listed name like it."""


def message_of(body: object) -> str:
    """Extract the server's error message from the JSON around it."""
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        if isinstance(inner, str) and body.get("param"):
            return f"{inner} ({body['param']})"
        body = inner
    return str(body)


def translate(error: ApiFailure, endpoint: Endpoint) -> ProviderError:
    text, status, wait = error.text, error.status, error.retry_after

    def message(problem: str, cure: str = "") -> str:
        cause = printable(headline(_without_key(text, endpoint.key), 240))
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
            billed=status in (504, 524),  # A gateway gave up, but the model may not have.
        )
    cure = f"Check that the API is at {endpoint.url}, and any proxy on the way."
    return ProviderError(message("sent an unreadable reply", cure), retryable=True, billed=True)


def _kind_of(error: ApiFailure) -> Kind | None:
    if _NO_QUOTA.search(error.text):
        return "quota"
    too_long = error.status == 413 or _TOO_LONG.search(error.text)
    return "too long" if error.kind == "rejected" and too_long else error.kind


def _without_key(text: str, key: str | None) -> str:
    """Redact the key, which servers echo whole or starred out but for its ends."""
    text = text.replace(key, "[key]") if key else text
    return re.sub(r"[\w-]{1,40}\*{4,}[\w-]*", "[key]", text)
