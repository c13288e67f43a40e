"""Who may call the server: never a web page and, if there is a key, only its holders."""

import hmac
import ipaddress
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from mullover.server.errors import ApiError

KEY_VARIABLE = "MULLOVER_SERVE_KEY"


@dataclass(frozen=True)
class Access:
    key: str | None = None
    loopback_name: str | None = "localhost"
    """The name that the server was given, if it listens on loopback. Otherwise it has a key."""

    def refusal(self, headers: Headers) -> ApiError | None:
        if "origin" in headers:
            message = "Web pages may not call this server. Call it from a program."
            return ApiError(403, "forbidden_origin", message)
        # A page whose own name was pointed at this machine sends that name, and maybe no Origin.
        if self.loopback_name and not self._is_local(headers.get("host", "")):
            message = "The Host header is not this machine's. Call localhost or 127.0.0.1."
            return ApiError(403, "forbidden_host", message)
        if self.key and not _bears(headers.get("authorization", ""), self.key):
            message = f"The API key is missing or wrong. Send the server's {KEY_VARIABLE}."
            return ApiError(401, "invalid_api_key", message)
        return None

    def _is_local(self, host: str) -> bool:
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            is_named = name in ("localhost", self.loopback_name)
            return is_named or ipaddress.ip_address(name).is_loopback
        return False


def _bears(authorization: str, key: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    is_equal = hmac.compare_digest(given.strip().encode(), key.encode())
    return is_equal and scheme.lower() == "bearer"


@dataclass(frozen=True)
class Guard:
    """Middleware that answers a refused request before its body is read."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self.access.refusal(Headers(scope=scope))
        await (refusal.response() if refusal else self.app)(scope, receive, send)
