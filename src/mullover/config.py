"""Settings, from flags, then `MULLOVER_*`, then the project's `mullover.toml`, then the user's."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from platformdirs import user_config_path
from pydantic import BeforeValidator, Field, PositiveInt, ValidationError, create_model

from mullover.core.budget import Budget
from mullover.core.errors import ConfigError, suggest
from mullover.core.frozen import Frozen
from mullover.core.model import Reasoning
from mullover.core.ratio import Ratio
from mullover.models.spec import ModelSettings
from mullover.option_schema import CONFIG, LIST, OPTIONS, PROJECT, TIME, allowed
from mullover.techniques import tuning
from mullover.techniques.auto import Effort
from mullover.techniques.tuning import NAMES, Tuning
from mullover.tools.servers import Server
from mullover.workspace.documents import Location, first_fault, one_of, plain_key, read_settings

FILE = "mullover.toml"

# tomllib's time and memory grow with the square of a key's parts.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"[^".\n]*"|'[^'.\n]*')[ \t]*){32}""")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
# Not keys anywhere. In a project's file they are ignored like the other forbidden ones.
_COMMANDS = ("check", "confirm", "setup")


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"\s*(\d*\.?\d+)\s*([smh]?)\s*", value.lower()):
        return float(match[1]) * _UNITS[match[2]]
    raise ValueError("Give a time in seconds, or such as 5m or 1h")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
Strings = Annotated[tuple[str, ...], BeforeValidator(_listed)]
_FIELDS: dict[object, Any] = {
    bool: (bool, False),
    LIST: (Strings, ()),
    TIME: (Seconds | None, None),
}
_SchemaKeys = create_model(
    "_SchemaKeys",
    __base__=Frozen,
    **{o.key: _FIELDS.get(o.type, (o.type | None, None)) for o in allowed(CONFIG).values()},
)


class Settings(Tuning, Budget, _SchemaKeys):
    """The configuration keys: the option schema's, and a table for each technique's `-o` settings.

    An option is declared here only to give it a default or a stricter type.
    """

    format: Annotated[int, Field(ge=1, le=1)] = 1
    models: dict[str, ModelSettings] = {}
    mcp_servers: dict[str, Server] = {}

    ratio: Ratio | None = None
    technique: Annotated[str, one_of("auto", *NAMES)] = "auto"
    effort: Annotated[Effort, one_of("low", "medium", "high")] = "medium"
    reasoning: Annotated[Reasoning, one_of(*get_args(Reasoning))] | None = None
    seed: int = 0
    max_time: Seconds | None = None
    concurrency: PositiveInt | None = None
    repeat: PositiveInt = 2
    mount: Annotated[tuple[Path, ...], BeforeValidator(_listed)] = ()
    sandbox: Annotated[str, BeforeValidator(lambda value: str(value).strip().lower())] = "auto"

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...  # the keys that come from the schema

    @property
    def budget(self) -> Budget:
        """The limits that were set, without defaults."""
        return Budget(**self.model_dump(include=set(Budget.model_fields)))

    def tuning(self, *defaults: dict[str, Any]) -> Tuning:
        """Return the techniques' settings, merged over these defaults."""
        own = self.model_dump(include=set(Tuning.model_fields), exclude_unset=True)
        return Tuning(**_validate(_merged(*defaults, own), _flag))


class Configuration(Frozen):
    settings: Settings
    warnings: tuple[str, ...] = ()


def user_file() -> Path:
    return user_config_path("mullover") / FILE


def configure(given: Mapping[str, object], project: Path | None = None) -> Configuration:
    """Merge all sources of settings. `given` holds flags or keywords, with None for unset."""
    values, warnings = _from_file(user_file())
    if project and project / FILE != user_file():
        own, warnings = _from_file(project / FILE, trusted=False)
        values = _merged(values, own)
    layers = (values, _from_environment(), _validate(_given(given), _flag))
    settings = _settings(_merged(*layers), _flag)
    return Configuration(settings=settings, warnings=tuple(warnings))


def _merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Merge layers. Later ones win, and a technique's table is merged key by key."""
    values: dict[str, Any] = {}
    for layer in layers:
        values |= {k: values.get(k, {}) | v if k in NAMES else v for k, v in layer.items()}
    return values


def tables(options: Mapping[str, object] | Sequence[str]) -> dict[str, dict[str, object]]:
    """Parse `-o` settings, such as `vote.of=pal`, into a table for each technique."""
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


def refuse_model_locations(given: Mapping[str, Any], approved: Sequence[str]) -> None:
    """Refuse a caller's model URL or path, unless the user approved or configured that spec."""
    own = configure({}).settings
    trusted = (*approved, *own.model, own.judge, *own.escalate, *own.models)
    for name, value in given.items():
        for spec in value if isinstance(value, list) else [value]:
            if OPTIONS[name].names_location(spec) and spec not in trusted:
                raise ConfigError(
                    f"`{name}`: only the user may name a model's URL or path. Leave it out, or "
                    f"ask the user to add this spec to {user_file()} or to `mullover mcp -m`."
                )


def take_budget(flags: dict[str, Any]) -> Budget:
    """Remove the limits from `flags`, and return them as a budget."""
    limits = {name: flags.pop(name, None) for name in Budget.model_fields}
    return _settings(_given(limits), _flag).budget


def _validate(values: dict[str, Any], source: Callable[[Location], str]) -> dict[str, Any]:
    """Validate one layer alone, so that an error names the source of the bad value."""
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
    return _validate(values, lambda where: f"MULLOVER_{where[0]}".upper())


def _from_file(path: Path, *, trusted: bool = True) -> tuple[dict[str, Any], list[str]]:
    if not path.is_file():
        return {}, []
    text = read_settings(path)
    too_deep = ConfigError(f"{path} is nested too deeply. Use at most 32 levels.")
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        values = _normalise(tomllib.loads(text))
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None
    if not isinstance(values.get("models", {}), dict):
        values["model"] = values.pop("models")
    if isinstance(tree := values.get("tree"), dict):
        tree |= {key: _resolve(path, tree[key]) for key in ("library", "actions") if key in tree}
    ignored = [] if trusted else [k for k in values if _forbidden_in_project(k, values[k])]
    warnings = [
        f"{path} may not set {key!r}, so that was ignored. Use a flag, or {user_file()}."
        for key in ignored
    ]
    kept = {key: value for key, value in values.items() if key not in ignored}
    return _validate(kept, lambda where: f"{path}, line {_line_of(text, where)}"), warnings


def _resolve(file: Path, value: object) -> object:
    """Resolve paths relative to the folder of the file that names them."""
    if isinstance(value, list):
        return [_resolve(file, item) for item in value]
    is_there = isinstance(value, str) and os.path.exists(file.parent / value)  # noqa: PTH110
    return str(file.parent / str(value)) if is_there else value


def _normalise(table: dict[str, Any], *, verbatim: bool = False) -> dict[str, Any]:
    """Normalise a table's keys, except for names that the user chose."""
    plain = {}
    for key, value in table.items():
        name = key if verbatim else plain_key(key)
        names_follow = not verbatim and name in ("models", "mcp_servers", "env", "headers")
        nested = isinstance(value, dict) and (verbatim or name != "extra")
        plain[name] = _normalise(value, verbatim=names_follow) if nested else value
    return plain


def _forbidden_in_project(key: str, value: object) -> bool:
    """Return whether a project's file may not set this. An unknown key is left to validation."""
    for option in allowed(PROJECT).values():
        if option.key == key:
            return option.names_location(value)
    return key in (*Settings.model_fields, *_COMMANDS) and key not in ("format", *NAMES)


def _line_of(text: str, where: Location) -> int:
    """Find a key's line by searching the text, since tomllib keeps no positions."""
    lines, at = [line.partition(" #")[0] for line in text.split("\n")], 0
    for key in where:
        name = re.escape(plain_key(key))
        pattern = re.compile(rf"^(?!#)(.*[\[.{{,])?_*[\"']?{name}[\"']?_*[=\].]")
        at = next((n for n in range(at, len(lines)) if pattern.search(plain_key(lines[n]))), at)
    return at + 1
