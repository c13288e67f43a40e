"""Where a spec's requests go, and with which key."""

import os
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from mullover.core.errors import ConfigError
from mullover.models.remote.route import is_http
from mullover.models.settings import ModelSettings

Api = Literal["anthropic", "google", "responses", "chat"]


@dataclass(frozen=True)
class Provider:
    url: str = ""
    url_variable: str = ""
    key_variables: tuple[str, ...] = ()
    needs_key: bool = True
    default_model: str = ""
    context: int = 128_000
    """Assumed for a model that the price list does not know."""
    truncates: bool = False
    """It cuts a prompt that is too long, and does not say so."""
    concurrency: int = 8
    api: Api = "chat"


PROVIDERS = {
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        default_model="claude-sonnet-5-5",
        api="anthropic",
    ),
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL",
        ("OPENAI_API_KEY",),
        default_model="gpt-6.2-sol",
        api="responses",
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        default_model="gemini-3.8-flash",
        api="google",
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_BASE_URL",
        ("OPENROUTER_API_KEY",),
        default_model="anthropic/claude-sonnet-5.5",
        context=32_768,
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434/v1",
        "OLLAMA_BASE_URL",
        ("OLLAMA_API_KEY",),
        needs_key=False,
        context=4096,  # its smallest default
        truncates=True,
        concurrency=1,  # It serves one at a time, and a request in its queue is silent.
    ),
    "compat": Provider(needs_key=False, context=32_768),
}


@dataclass(frozen=True)
class Endpoint:
    spec: str
    provider: str
    model: str
    url: str
    api: Api
    key: str | None = field(repr=False)
    key_source: str
    """Where the user puts the key, for messages."""
    headers: dict[str, str] = field(repr=False)
    """The user's own."""
    secrets: tuple[str, ...] = field(repr=False)
    """What to mask, besides the key, if a server's error echoes it."""

    @property
    def base_headers(self) -> dict[str, str]:
        """The headers for a server that has no SDK of its own. The user's override them."""
        key = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return {"User-Agent": "mullover"} | key


def locate(spec: str, settings: ModelSettings) -> Endpoint:
    name, _, rest = spec.partition(":")
    provider = PROVIDERS[name]
    model, *urls = re.split(r"@(?=\w+://)", rest, maxsplit=1)
    if "://" in model or (urls and name != "compat"):
        raise ConfigError("To name a model's server, write compat:NAME@URL.")
    if not model.strip():
        raise ConfigError(f"The model's name is missing. Write {name}:NAME.")
    url = settings.base_url or os.environ.get(provider.url_variable) or provider.url
    if not (urls or url):
        raise ConfigError("The server's URL is missing. Write compat:NAME@http://HOST:PORT/v1.")
    url = _checked(urls[0] if urls else url, name)
    if name == "ollama" and not urlsplit(url).path:
        url += "/v1"
    # A gateway in OpenAI's place may have only Chat Completions.
    api: Api = "chat" if provider.api == "responses" and url != provider.url else provider.api
    key, key_source = _key(spec, provider, settings)
    headers = _headers(spec, settings)
    return Endpoint(spec, name, model, url, api, key, key_source, headers, tuple(headers.values()))


def _headers(spec: str, settings: ModelSettings) -> dict[str, str]:
    headers = {name: value.get_secret_value().strip() for name, value in settings.headers.items()}
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ConfigError(f"A name under `headers` for {spec} is not valid. Write it X-Name.")
        if not (value.isascii() and value.isprintable()):
            raise ConfigError(f"The header {name} for {spec} must be one line of ASCII.")
    return headers


def _checked(url: str, provider: str) -> str:
    """Validate a URL. It is never quoted in an error, since it may hold a secret."""
    if not is_http(url):
        raise ConfigError(f"The URL for {provider} is not valid. Write it as http://HOST:PORT/v1.")
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ConfigError(
            f"The URL for {provider} has credentials or a query in it, and URLs are stored with "
            "each run. Leave them out, and set `api_key_env` for this model in your configuration."
        )
    return url.rstrip("/")


def _key(spec: str, provider: Provider, settings: ModelSettings) -> tuple[str | None, str]:
    variables = (settings.api_key_env,) if settings.api_key_env else provider.key_variables
    if settings.api_key:
        key, source = settings.api_key.get_secret_value().strip(), "this model's `api_key`"
    else:
        key = next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")
        source = " or ".join(variables) or "this model's `api_key_env`"
    if not key and (provider.needs_key or settings.api_key_env):
        raise ConfigError(f"{spec} needs a key. Set {source}, or use -m local.")
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"The key for {spec} has characters that no key has. Check {source}.")
    return key or None, source
