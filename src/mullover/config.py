"""Settings, from flags, then `MULLOVER_*`, then the project's `mullover.toml`, then the user's."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_config_path
from pydantic import BeforeValidator, Field, PositiveInt, ValidationError

from mullover.core.budget import Budget
from mullover.core.errors import ConfigError, suggest
from mullover.core.frozen import Frozen
from mullover.core.ratio import Ratio
from mullover.models.spec import ModelSettings
from mullover.techniques import tuning
from mullover.techniques.auto import Effort
from mullover.techniques.tuning import NAMES, Tuning
from mullover.tools.servers import Server
from mullover.workspace.documents import Location, first_fault, one_of, plain_key, read_settings

FILE = "mullover.toml"

# tomllib's time and memory grow with the square of a key's parts.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"[^".\n]*"|'[^'.\n]*')[ \t]*){32}""")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
# A project's file may come from a stranger: it picks no endpoint, key, command or sandbox.
_NOT_FOR_PROJECTS = frozenset(
    {
        "models",
        "mcp_servers",
        "sandbox",
        "allow_network",
        "env",
        "mount",
        "check",
        "confirm",
        "setup",
    }
)


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"\s*(\d*\.?\d+)\s*([smh]?)\s*", value.lower()):
        return float(match[1]) * _UNITS[match[2]]
    raise ValueError("Give a time in seconds, or such as 5m or 1h")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
Keyword = Annotated[str, BeforeValidator(lambda value: str(value).strip().lower())]
Strings = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Settings(Tuning, Budget):
    """Each is named after its flag, and each technique has a table for its `-o` settings."""

    format: Annotated[int, Field(ge=1, le=1)] = 1
    model: Strings = ()
    judge: str | None = None
    ratio: Ratio | None = None
    models: dict[str, ModelSettings] = {}
    subagents: bool = False
    mcp_servers: dict[str, Server] = {}
    technique: Annotated[str, one_of("auto", *NAMES)] = "auto"
    effort: Annotated[Effort, one_of("low", "medium", "high")] = "medium"
    seed: int = 0
    max_time: Seconds | None = None
    concurrency: PositiveInt | None = None
    request_timeout: Seconds | None = None
    junit: str | None = None
    repeat: PositiveInt = 2
    check_timeout: Seconds | None = None
    protect: Strings = ()
    env: Strings = ()
    mount: Annotated[tuple[Path, ...], BeforeValidator(_listed)] = ()
    sandbox: Keyword = "auto"
    allow_network: bool = False

    @property
    def budget(self) -> Budget:
        """Only the limits that were set."""
        return Budget(**self.model_dump(include=set(Budget.model_fields)))

    def tuning(self, *defaults: dict[str, Any]) -> Tuning:
        """The techniques' settings, over these defaults."""
        own = self.model_dump(include=set(Tuning.model_fields), exclude_unset=True)
        return Tuning(**_checked(_merged(*defaults, own), _flag))


class Configuration(Frozen):
    settings: Settings
    warnings: tuple[str, ...] = ()


def user_file() -> Path:
    return user_config_path("mullover") / FILE


def configure(given: Mapping[str, object], project: Path | None = None) -> Configuration:
    """The settings in force. `given` are flags or keywords; None among them means not given."""
    values, warnings = _from_file(user_file())
    if project and project / FILE != user_file():
        own, warnings = _from_file(project / FILE, trusted=False)
        values = _merged(values, own)
    layers = (values, _from_environment(), _checked(_given(given), _flag))
    settings = _settings(_merged(*layers), _flag)
    return Configuration(settings=settings, warnings=tuple(warnings))


def _merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win, and within a technique's table, key by key."""
    values: dict[str, Any] = {}
    for layer in layers:
        values |= {k: values.get(k, {}) | v if k in NAMES else v for k, v in layer.items()}
    return values


def tables(options: Mapping[str, object] | Sequence[str]) -> dict[str, dict[str, object]]:
    """`vote.of=pal` and its like, as a table for each technique."""
    if not isinstance(options, Mapping):
        options = [options] if isinstance(options, str) else options
        for entry in options:
            if "=" not in entry:
                raise ConfigError(f"-o {entry}: write it as KEY=VALUE, such as vote.of=pal.")
        options = dict(entry.split("=", 1) for entry in options)
    found: dict[str, dict[str, object]] = {}
    for key, value in options.items():
        if plain_key(key) not in (known := tuning.options()):
            raise ConfigError(f"-o {key}: there is no such setting. {suggest(key, known)}")
        name, _, setting = plain_key(key).partition(".")
        found.setdefault(name, {})[setting] = value
    return found


def take_budget(flags: dict[str, Any]) -> Budget:
    """The limits among the flags, which are taken out of them."""
    limits = {name: flags.pop(name, None) for name in Budget.model_fields}
    return _settings(_given(limits), _flag).budget


def _checked(values: dict[str, Any], source: Callable[[Location], str]) -> dict[str, Any]:
    """Each layer is validated alone, so that a fault is blamed on the place where it stands."""
    _settings(values, source)
    return values


def _settings(values: dict[str, Any], source: Callable[[Location], str]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        where, cause = first_fault(error, Settings)
        if not where:
            raise ConfigError(cause) from None
        raise ConfigError(f"{source(where)}: {cause.removeprefix(f'{where[-1]}: ')}") from None


def _given(flags: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _flag(where: Location) -> str:
    if where[0] in NAMES:
        return f"-o {'.'.join(map(str, where[:2]))}"
    return f"--{where[0]}".replace("_", "-")


def _from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, field in Settings.model_fields.items():
        is_table = name in NAMES or field.default == {}
        if not is_table and (value := os.environ.get(f"MULLOVER_{name.upper()}", "").strip()):
            many = field.default == ()
            values[name] = [part.strip() for part in value.split(",")] if many else value
    return _checked(values, lambda where: f"MULLOVER_{where[0]}".upper())


def _from_file(path: Path, *, trusted: bool = True) -> tuple[dict[str, Any], list[str]]:
    if not path.is_file():
        return {}, []
    text = read_settings(path)
    too_deep = ConfigError(f"{path} is nested too deeply. Use at most 32 levels.")
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        values = _plain(tomllib.loads(text))
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None
    if not isinstance(values.get("models", {}), dict):
        values["model"] = values.pop("models")
    if isinstance(tree := values.get("tree"), dict):
        tree |= {key: _beside(path, tree[key]) for key in ("library", "actions") if key in tree}
    refused = [] if trusted else [key for key in values if _is_dangerous(key, values[key])]
    warnings = [
        f"{path} may not set {key!r}, so that was ignored. Use a flag, or {user_file()}."
        for key in refused
    ]
    allowed = {key: value for key, value in values.items() if key not in refused}
    return _checked(allowed, lambda where: f"{path}, line {_line_of(text, where)}"), warnings


def _beside(file: Path, value: object) -> object:
    """A path in a file starts from that file's folder."""
    if isinstance(value, list):
        return [_beside(file, item) for item in value]
    is_there = isinstance(value, str) and os.path.exists(file.parent / value)  # noqa: PTH110
    return str(file.parent / str(value)) if is_there else value


def _plain(table: dict[str, Any], *, verbatim: bool = False) -> dict[str, Any]:
    """The table with its keys in plain form, except those that are names of the user's."""
    plain = {}
    for key, value in table.items():
        name = key if verbatim else plain_key(key)
        names_follow = not verbatim and name in ("models", "mcp_servers", "env")
        plain[name] = _plain(value, verbatim=names_follow) if isinstance(value, dict) else value
    return plain


def _is_dangerous(key: str, value: object) -> bool:
    names_a_source = key in ("model", "judge") and re.search(r"@|local:", str(value))
    return key in _NOT_FOR_PROJECTS or bool(names_a_source)


def _line_of(text: str, where: Location) -> int:
    """tomllib keeps no positions, so follow the keys down the file."""
    lines, at = [line.partition(" #")[0] for line in text.split("\n")], 0
    for key in where:
        name = re.escape(plain_key(key))
        pattern = re.compile(rf"^(?!#)(.*[\[.{{,])?_*[\"']?{name}[\"']?_*[=\].]")
        at = next((n for n in range(at, len(lines)) if pattern.search(plain_key(lines[n]))), at)
    return at + 1
