"""Errors. Users see each message verbatim, so it names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import ClassVar


class MulloverError(Exception):
    """The base of every error that mullover raises on purpose."""

    kind: ClassVar[str] = "internal"
    run_id: str | None = None
    """The stored run that this error ended, if one had begun."""


class ConfigError(MulloverError):
    """Wrong usage, configuration or input."""

    kind = "config"


class ProviderError(MulloverError):
    """A model could not answer.

    `retryable` says that another attempt may succeed, and `retry_after` how many seconds every
    call to this model should wait first. `billed` says that the provider may have done the work
    all the same, as after a dropped connection, so the attempt is charged at its reservation.
    """

    kind = "provider"

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = False,
        retry_after: float | None = None,
        billed: bool = False,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.billed = billed


class RateLimited(ProviderError):
    """The provider asks for fewer requests."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message, retryable=True, retry_after=retry_after)


class PromptTooLong(ProviderError):
    """The request does not fit the model's context. A shorter one may."""


class ToolsUnsupported(ProviderError):
    """The server rejects `ModelRequest.tools`. The tools can be described in text instead."""


class SandboxError(MulloverError):
    """No sandbox could be started, or the one in use broke."""

    kind = "sandbox"


class StoreError(MulloverError):
    """A stored run cannot be found, read or written."""

    kind = "store"


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """Return a hint for a misspelt name: the nearest valid one, or else all of them."""
    names = sorted(valid)
    if nearest := get_close_matches(wrong.lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}."
