"""How requests get to an endpoint: by which proxy, and trusting whose certificates."""

import re
import ssl
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from mullover.core.errors import ConfigError

NO_SOCKS = "A SOCKS proxy is set. To use it, pip install 'httpx2[socks]'."


def client_options(url: str) -> dict[str, Any]:
    """Return the options that make an httpx client reach this URL."""
    from httpx2 import InvalidURL, Proxy  # here, since every command imports this module

    address = proxy_for(url)
    trusted = _certificates(url, address)
    secure = trusted if address and address.startswith("https:") else None
    try:
        proxy = Proxy(address, ssl_context=secure) if address else None
    except (ValueError, InvalidURL):
        raise ConfigError(
            "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not valid. Write it as http://HOST:PORT."
        ) from None
    return {"proxy": proxy, "verify": trusted, "trust_env": False}


def _is_loopback(url: str) -> bool:
    """Whether the server is on this machine, and so must never be reached through a proxy."""
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str) -> str | None:
    """Return the environment's proxy for a URL. Never print it: it may hold a password."""
    target, proxies = urlsplit(url), getproxies()
    kind = target.scheme if target.scheme in proxies else "all"
    if kind not in proxies or _is_loopback(url) or proxy_bypass(target.netloc):
        return None
    proxy = proxies[kind] if "://" in proxies[kind] else f"http://{proxies[kind]}"
    if not is_http(re.sub(r"^socks5h?:", "http:", proxy)):
        variable = f"{kind.upper()}_PROXY"
        raise ConfigError(
            f"{variable} is not an HTTP or SOCKS5 proxy. Write it as http://HOST:PORT, "
            f"or add {target.hostname} to NO_PROXY."
        )
    return proxy


def is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(valid) and url.isprintable()


def _certificates(*urls: str | None) -> ssl.SSLContext:
    """Load the trusted certificates. That takes 25 ms, so plain HTTP gets an empty context."""
    if not any(urlsplit(url).scheme == "https" for url in urls if url):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    from httpx2 import create_ssl_context

    try:
        return create_ssl_context()
    except OSError as error:
        raise ConfigError(
            f"The certificates to trust cannot be read: {error.strerror}. Check SSL_CERT_FILE."
        ) from None
