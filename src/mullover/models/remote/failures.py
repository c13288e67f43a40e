"""What a provider's failure means for the run."""

import re

from pydantic_ai import exceptions as ai

from mullover.core.errors import PromptTooLong, ProviderError, RateLimited
from mullover.core.text import headline, printable
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.prices import nearest_name

# pydantic-ai knows the big providers' words for these, but not those of every server.
_TOO_LONG = re.compile(
    r"context (length|size|window)|prompt is too long|input.{0,40}(too long|exceeds)", re.IGNORECASE
)
_NO_QUOTA = re.compile(r"insufficient.(quota|credits?|balance)|credit balance", re.IGNORECASE)


def complaint(error: Exception) -> str:
    """What the server said, without the JSON around it."""
    body = getattr(error, "body", None) or getattr(error, "message", None) or repr(error)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        if isinstance(inner, str) and body.get("param"):
            return f"{inner} ({body['param']})"
        body = inner
    return str(body)


def translate(error: Exception, endpoint: Endpoint) -> ProviderError:
    status = getattr(error, "status_code", None)
    said = complaint(error)

    def message(problem: str, cure: str = "") -> str:
        cause = printable(headline(_without_key(said, endpoint.key), 240))
        cause = f"HTTP {status}: {cause}" if status else cause
        return f"{endpoint.spec} {problem} ({cause}). {cure}".strip()

    wait = getattr(error, "retry_after", None)
    if isinstance(error, ai.ModelQuotaExceededError) or _NO_QUOTA.search(said):
        return ProviderError(message("has no quota left", "Add credit, or choose another model."))
    if isinstance(error, ai.ModelRateLimitError):
        return RateLimited(message("is rate limited", "Lower --concurrency."), retry_after=wait)
    if isinstance(error, ai.ModelAuthenticationError):
        return ProviderError(message("refused the key", f"Check {endpoint.key_source}."))
    if isinstance(error, ai.ModelNotFoundError):
        cure = f"Check the model's name, and that the API is at {endpoint.url}."
        if nearest := nearest_name(endpoint):
            cure += f" Did you mean {nearest!r}?"
        return ProviderError(message("was not found", cure))
    if isinstance(error, ai.ModelRequestRejectedError):
        too_long = isinstance(error, ai.ModelContextWindowExceededError)
        if too_long or status == 413 or _TOO_LONG.search(said):
            cure = "Set this model's `context` in your configuration."
            return PromptTooLong(message("cannot take so long a prompt", cure))
        return ProviderError(message("refused the request", "Choose another model."))
    if isinstance(error, ai.ModelConnectionError) and not status:
        sent = error.phase not in ("pool", "connect")
        problem = "did not answer" if sent else "could not be reached"
        cure = f"Check the network, and the server at {endpoint.url}."
        return ProviderError(message(problem, cure), retryable=True, billed=sent)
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


def _without_key(text: str, key: str | None) -> str:
    """Servers echo a key whole, or starred out but for its ends."""
    text = text.replace(key, "[key]") if key else text
    return re.sub(r"[\w-]{1,40}\*{4,}[\w-]*", "[key]", text)
