"""The part of an agent's own settings that says which provider it uses, and how to log in.

An agent is launched without the user's settings, which hold hooks, plugins and permissions.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mullover.core.errors import ConfigError

_CLAUDE_KEYS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    "modelOverrides",
)
_CLAUDE_CLOUD = r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY\w*|ANTHROPIC_\w+)"
_CLAUDE_PROVIDER = re.compile(rf"{_CLAUDE_CLOUD}|ANTHROPIC_BASE_URL")
_CLAUDE_VARIABLE = re.compile(
    rf"{_CLAUDE_CLOUD}|(ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|VERTEX)_\w+|CLOUD_ML_REGION"
    r"|CLAUDE_CODE_(SKIP_\w+_AUTH|CLIENT_(CERT|KEY)\w*|OAUTH_TOKEN|API_KEY_HELPER_TTL_MS"
    r"|SUBAGENT_MODEL|MAX_OUTPUT_TOKENS|DISABLE_(EXPERIMENTAL_BETAS|NONESSENTIAL_TRAFFIC))"
    r"|(?i:(HTTPS?|NO)_PROXY)|NODE_EXTRA_CA_CERTS|API_TIMEOUT_MS|DISABLE_PROMPT_CACHING"
)
_CODEX_KEYS = (
    *("model_provider", "openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)


def claude_settings() -> dict[str, Any]:
    """Return Claude Code's settings for Bedrock, Vertex, Foundry or a gateway."""
    settings = _read("CLAUDE_CONFIG_DIR", ".claude", "settings.json", json.loads)
    env = {k: v for k, v in _table(settings, "env").items() if _CLAUDE_VARIABLE.fullmatch(k)}
    # Another provider has its own names for models.
    elsewhere = any(map(_CLAUDE_PROVIDER.fullmatch, [*env, *os.environ]))
    return _only(settings, *_CLAUDE_KEYS, *(["model"] if elsewhere else [])) | {"env": env}


@dataclass(frozen=True)
class CodexProvider:
    settings: dict[str, Any]
    secrets: dict[str, str]
    """Environment variables that the settings refer to, since anyone can read a command line."""
    needs_login: bool


def codex_provider() -> CodexProvider:
    config = _read("CODEX_HOME", ".codex", "config.toml", tomllib.loads)
    name = str(config.get("model_provider", "openai"))
    elsewhere = name != "openai" or "openai_base_url" in config
    settings = _only(config, *_CODEX_KEYS, *(["model"] if elsewhere else []))
    secrets: dict[str, str] = {}

    def variable(value: object) -> str:
        secrets[key := f"MULLOVER_CODEX_SECRET_{len(secrets)}"] = str(value)
        return key

    if provider := _table(_table(config, "model_providers"), name):
        if token := provider.pop("experimental_bearer_token", None):
            provider.setdefault("env_key", variable(token))
        if headers := _table(provider, "http_headers"):
            del provider["http_headers"]
            hidden = {header: variable(value) for header, value in headers.items()}
            provider["env_http_headers"] = hidden | _table(provider, "env_http_headers")
        settings["model_providers"] = {name: provider}
    needs_login = bool(provider.get("requires_openai_auth", name == "openai"))
    return CodexProvider(settings, secrets, needs_login)


def _read(variable: str, folder: str, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    file = Path(os.environ.get(variable) or Path.home() / folder, name)
    try:
        text = file.read_text("utf-8-sig")
        settings = parse(text) if text.strip() else {}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        # Going on without it could send the user's code to a provider that they did not choose.
        raise ConfigError(f"{file} cannot be read ({error}). Correct it.") from None
    return settings if isinstance(settings, dict) else {}


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def _only(settings: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: settings[key] for key in keys if key in settings}
