"""The arms of an evaluation: each combination of technique, models, effort and budget."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

from mullover import config
from mullover.api import catalogue
from mullover.api.configuration import folder_for, settings_for
from mullover.api.options import Options
from mullover.core.budget import Budget
from mullover.core.errors import ConfigError, suggest
from mullover.core.frozen import Frozen
from mullover.models.spec import default_specs
from mullover.search.settings import TreeFlags
from mullover.tasks.task import definition_of
from mullover.workspace.documents import plain_key

_LIMITS = [name.removeprefix("max_") for name in Budget.model_fields]
# These settings affect how a run executes, but not its answers.
_NOT_IN_KEY = {"concurrency", "request_timeout", "models", "mcp_servers", "env", "mount", "sandbox"}


class ArmLabel(Frozen):
    name: str
    technique: str
    models: tuple[str, ...]
    effort: str
    budget: Budget
    """The limits for each problem that differ from the defaults."""


@dataclass(frozen=True)
class Arm:
    label: ArmLabel
    options: Options
    key: str
    """A hash of every setting that affects its answers, wherever that was set."""


def arms(
    common: Options,
    techniques: Sequence[str],
    models: Sequence[str],
    efforts: Sequence[str],
    budgets: Sequence[str],
) -> list[Arm]:
    settings = settings_for(common)[0]
    model_sets = models or ["+".join(settings.model or default_specs())]
    axes = (
        _listed(techniques) or [settings.technique],
        model_sets,
        _listed(efforts) or [settings.effort],
        budgets or [""],
    )
    by_key: dict[str, Arm] = {}
    for choice in product(*axes):
        varied = [part for part, axis in zip(choice[1:], axes[1:], strict=True) if len(axis) > 1]
        arm = _arm(" ".join([choice[0], *varied]), choice, common)
        by_key.setdefault(arm.key, arm)
    return list(by_key.values())


def _listed(flags: Sequence[str]) -> list[str]:
    """Split flags at commas: `direct,vote:of=pal,samples=5` has two entries."""
    parts = (part for flag in flags for part in re.split(r",(?![\w. -]*=)", flag))
    return list(filter(None, map(str.strip, parts)))


def _arm(name: str, choice: tuple[str, ...], common: Options) -> Arm:
    technique, model_set, effort, limits = choice
    technique, _, own = technique.partition(":")
    options: dict[str, Any] = {
        **common,
        "technique": technique,
        "models": re.split(r"\+(?=[a-z-]+(?:[:+]|$))", model_set),
        "effort": effort,
        "budget": _budget(limits),
        "options": list(common.get("options") or ()),
    }
    for key, value in _pairs(own, f"--technique {choice[0]}", "vote:of=pal,samples=5").items():
        if key in TreeFlags.model_fields:
            options[key] = value
        else:
            options["options"].append(f"{key if '.' in key else f'{technique}.{key}'}={value}")
    settings = settings_for(cast(Options, options))[0]
    identity = settings.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_IN_KEY)
    identity |= {key: options.get(key) for key in ("check", "confirm", "setup")}
    folder = folder_for(options.get("repo"), code=False, check=bool(options.get("check")))
    identity["repo"] = folder and str(folder)
    identity |= {"model": options["models"], "task": _task(options.get("task"))}
    serialised = json.dumps(
        {k: v for k, v in identity.items() if v not in (None, {}, [])}, sort_keys=True
    )
    label = ArmLabel(
        name=name,
        technique=choice[0],
        models=options["models"],
        effort=settings.effort,
        budget=settings.budget,
    )
    return Arm(label, cast(Options, options), hashlib.sha256(serialised.encode()).hexdigest()[:32])


def _task(name: str | None) -> object:
    """Identify a task: a built-in one by its name, and a file by its content."""
    if not name or not re.search(r"[./]", name):
        return name
    definitions = map(definition_of, catalogue.named(name))
    return [definition.model_dump(mode="json", exclude_defaults=True) for definition in definitions]


def _budget(text: str) -> Budget:
    limits = {}
    for key, value in _pairs(text, f"--budget {text}", "calls=5,tokens=8000").items():
        if (limit := key.removeprefix("max_")) not in _LIMITS:
            raise ConfigError(f"--budget {text}: there is no {key!r}. {suggest(limit, _LIMITS)}")
        limits[f"max_{limit}"] = value
    try:
        return config.take_budget(limits)
    except ConfigError as error:
        raise ConfigError(f"--budget {text}: {str(error).removeprefix('--max-')}") from None


def _pairs(text: str, flag: str, example: str) -> dict[str, str]:
    entries = [entry.partition("=") for entry in re.split(r",(?=[\w. -]*=)", text) if entry]
    if not all(equals for _, equals, _ in entries):
        raise ConfigError(f"{flag}: write its settings as KEY=VALUE, as in {example}.")
    return {plain_key(key): value.strip() for key, _, value in entries}
