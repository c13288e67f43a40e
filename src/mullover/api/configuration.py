"""Reads a caller's options along with the configuration files and the environment."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mullover.api.options import Options
from mullover.config import Settings, configure, tables
from mullover.core.budget import Budget
from mullover.core.errors import ConfigError
from mullover.option_schema import CONFIG, allowed
from mullover.workspace.documents import as_path
from mullover.workspace.snapshot import work_tree


def listed(value: object) -> list[Any]:
    """Return the value as a list. A single value, such as a string, becomes a list of one."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def settings_for(options: Options) -> tuple[Settings, tuple[str, ...]]:
    """Return the settings for the project that the options name, and their warnings."""
    here = working_folder(options.get("repo"))
    configuration = configure(_given_settings(options), work_tree(here) or here)
    return configuration.settings, configuration.warnings


def isolated_settings(options: Options) -> tuple[Settings, tuple[str, ...]]:
    settings = configure(_given_settings(options)).settings
    withheld = {"mcp_servers": {}, "env": (), "mount": (), "allow_network": False}
    return settings.model_copy(update=withheld), ()


def _given_settings(options: Options) -> dict[str, object]:
    given = {option.key: options.get(name) for name, option in allowed(CONFIG).items()}
    env, judge, technique = options.get("env"), options.get("judge"), options.get("technique")
    return given | {
        # These may hold Model objects, so `prepare_run` reads them directly.
        "model": None,
        "escalate": [spec for spec in listed(options.get("escalate")) if isinstance(spec, str)]
        or None,
        "judge": judge if isinstance(judge, str) else None,
        "technique": None if callable(technique) else technique,
        **tables(options.get("options") or {}),
        "env": [f"{k}={v}" for k, v in env.items()] if isinstance(env, Mapping) else env,
        **(options.get("budget") or Budget()).model_dump(),
    }


def working_folder(repo: str | Path | None) -> Path:
    """Return the folder where commands run. The snapshot covers the whole work tree around it."""
    if not (folder := as_path(repo or ".").resolve()).is_dir():
        raise ConfigError(f"--repo {repo}: there is no such folder.")
    return folder


def folder_for(repo: str | Path | None, *, code: bool, check: bool) -> Path | None:
    """Return the working folder if it is named, has a check, or is a work tree to be read."""
    folder = working_folder(repo)
    return folder if repo is not None or check or (code and work_tree(folder)) else None


def environment(entries: Sequence[str]) -> dict[str, str]:
    """Resolve `--env NAME[=VALUE]` entries to their values."""
    values = {}
    for name, given, value in (entry.partition("=") for entry in entries):
        if not name or not (given or name in os.environ):
            raise ConfigError(
                f"--env {name}: that variable is not set. Export it; a run never stores its value."
            )
        values[name] = value if given else os.environ[name]
    return values
