"""Where a spec's requests go, and with which key."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from mullover.core.errors import ConfigError
from mullover.models.remote.route import is_http
from mullover.models.settings import ModelSettings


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


PROVIDERS = {
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        default_model="claude-sonnet-5-5",
    ),
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL",
        ("OPENAI_API_KEY",),
        default_model="gpt-6.2-sol",
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        default_model="gemini-3.8-flash",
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
    ),
    "compat": Provider(needs_key=False, context=32_768),
}


@dataclass(frozen=True)
class Endpoint:
    spec: str
    provider: str
    model: str
    url: str
    key: str | None = field(repr=False)
    key_source: str
    """Where the user puts the key, for messages."""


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
    return Endpoint(spec, name, model, url, *_key(spec, provider, settings))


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
