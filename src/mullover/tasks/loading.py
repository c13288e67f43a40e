"""From a task file to a definition, or to an error with file, line and cause."""

from pathlib import Path
from typing import Any

import yaml
from jinja2 import TemplateSyntaxError, meta
from pydantic import ValidationError

from mullover.core.errors import ConfigError, suggest
from mullover.tasks import templates
from mullover.tasks.definition import Definition
from mullover.workspace.documents import Location, first_fault, plain_key, read_text

_BUILTIN = Path(__file__).parent / "builtin"
_MOST_VALUES = 10_000
_PROMPT_FILES = (".j2", ".md", ".txt")
_OWN_KEYS = ("fields", "verdicts", "rubric")  # the author's words, kept as written

_COMMON = {"problem", "path", "state"}
_VARIABLES = {
    "step": _COMMON,
    "propose": _COMMON | {"step", "instruction", "count"},
    "value": _COMMON | {"step", "candidate", "verdicts", "rubric"},
}


def builtin_names() -> list[str]:
    return sorted(file.stem for file in _BUILTIN.glob("*.yaml"))


def load(source: str | Path) -> Definition:
    """A built-in task by name, or the user's own by path."""
    if isinstance(source, str) and source.lower() in builtin_names():
        return _TaskFile(_BUILTIN / f"{source.lower()}.yaml").definition()
    path = Path(source).expanduser()
    if not path.suffix and not path.is_file():
        raise ConfigError(f"Unknown task {str(source)!r}. {suggest(str(source), builtin_names())}")
    return _TaskFile(path).definition()


class _TaskFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Location, int] = {(): 1}

    def definition(self) -> Definition:
        try:
            written = Definition.model_validate(self._document())
        except ValidationError as error:
            raise self._fault(*first_fault(error, Definition)) from None
        steps = tuple(
            step.model_copy(
                update={"prompt": self._prompt(step.prompt, "step", "steps", n, "prompt")}
            )
            for n, step in enumerate(written.steps)
        )
        own = {name: self._prompt(p, name, "prompts", name) for name, p in written.prompts.items()}
        return written.model_copy(update={"steps": steps, "prompts": templates.defaults() | own})

    def _document(self) -> Any:
        try:
            node = yaml.compose(read_text(self._path), yaml.SafeLoader)
            if not isinstance(node, yaml.MappingNode):
                raise self._fault((), "A task file is a mapping with the keys name and steps.")
            return self._value(node, ())
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            self._lines[()] = mark.line + 1 if mark else 1
            raise self._fault((), f"This is not valid YAML: {error.problem}.") from None
        except yaml.YAMLError as error:
            raise self._fault((), f"This is not valid YAML: {error}") from None
        except RecursionError:
            raise self._fault((), "It is nested too deeply, or an alias holds itself.") from None

    def _value(self, node: yaml.Node, where: Location) -> Any:
        """Scalars stay strings for pydantic to convert: YAML would read the mix 4:1 as 241."""
        self._lines.setdefault(where, node.start_mark.line + 1)
        if len(self._lines) > _MOST_VALUES:
            raise self._fault((), f"It has over {_MOST_VALUES:,} values. Use fewer aliases.")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*where, n)) for n, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        inherited, own = {}, {}
        for key_node, value_node in node.value:
            verbatim = bool(where) and where[-1] in _OWN_KEYS
            key = str(key_node.value).strip() if verbatim else plain_key(key_node.value)
            self._lines[(*where, key)] = key_node.start_mark.line + 1
            if key in own:
                raise self._fault((*where, key), f"The key {key!r} is there twice. Remove one.")
            value = self._value(value_node, (*where, key))
            if key == "<<" and isinstance(value, dict):
                inherited = value
            elif not value_node.tag.endswith(":null"):
                own[key] = value
        return inherited | own

    def _prompt(self, written: str, kind: str, *where: int | str) -> str:
        """The template itself, which is given in place or as a file beside the task's."""
        if kind not in _VARIABLES or where[:2] == ("prompts", "step"):
            known = _VARIABLES.keys() - {"step"}
            raise self._fault(where, f"Unknown prompt {kind!r}. {suggest(kind, known)}")
        source = written
        try:
            if written.endswith(_PROMPT_FILES) and len(written.split()) == 1:
                source = read_text(self._path.parent / written.replace("\\", "/"))
            used = meta.find_undeclared_variables(templates.environment().parse(source))
        except ConfigError as error:
            raise self._fault(where, str(error)) from None
        except TemplateSyntaxError as error:
            cause = f"Line {error.lineno} of this prompt is no valid template: {error.message}"
            raise self._fault(where, cause) from None
        for name in sorted(used - _VARIABLES[kind]):
            cure = suggest(name, _VARIABLES[kind])
            raise self._fault(where, f"This prompt uses the unknown variable {name!r}. {cure}")
        return source

    def _fault(self, where: Location, cause: str) -> ConfigError:
        while where not in self._lines:
            where = where[:-1]
        return ConfigError(f"{self._path}, line {self._lines[where]}: {cause}")
