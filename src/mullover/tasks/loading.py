"""From a task file to a definition, or to an error with file, line and cause; and back."""

import os
from functools import cache
from pathlib import Path

import yaml
from jinja2 import TemplateSyntaxError, meta

from mullover.core.errors import ConfigError, suggest
from mullover.tasks import templates
from mullover.tasks.definition import Definition
from mullover.tasks.yaml_file import YamlFile
from mullover.workspace.documents import as_path, read_text

_BUILTIN = Path(__file__).parent / "builtin"
_PROMPT_FILES = (".j2", ".md", ".txt")

_COMMON = {"problem", "path", "state"}
_VARIABLES = {
    "step": _COMMON,
    "propose": _COMMON | {"step", "instruction", "count"},
    "value": _COMMON | {"step", "candidate", "verdicts", "rubric"},
    "vote": _COMMON | {"candidates"},
}


def builtin_names() -> list[str]:
    return sorted(file.stem for file in _BUILTIN.glob("*.yaml"))


def load(source: str | Path) -> Definition:
    """Load a built-in task by name, or the user's own by path."""
    if isinstance(source, str) and source.lower() in builtin_names():
        return _builtin(source.lower())
    path = as_path(source)
    if not path.suffix and not path.is_file():
        raise ConfigError(f"Unknown task {str(source)!r}. {suggest(str(source), builtin_names())}")
    return _read(path)


@cache
def _builtin(name: str) -> Definition:
    return _read(_BUILTIN / f"{name}.yaml")


def _read(path: Path) -> Definition:
    file = YamlFile(path, verbatim=("fields", "verdicts", "rubric"))
    written = file.read(Definition)
    steps = tuple(
        step.model_copy(update={"prompt": _prompt(file, step.prompt, "step", "steps", n, "prompt")})
        for n, step in enumerate(written.steps)
    )
    own = {name: _prompt(file, p, name, "prompts", name) for name, p in written.prompts.items()}
    return written.model_copy(update={"steps": steps, "prompts": templates.defaults() | own})


def _prompt(file: YamlFile, written: str, kind: str, *where: int | str) -> str:
    """Return the template, which is given in place or as a file beside the task's."""
    if kind not in _VARIABLES or where[:2] == ("prompts", "step"):
        known = _VARIABLES.keys() - {"step"}
        raise file.fault(where, f"Unknown prompt {kind!r}. {suggest(kind, known)}")
    source = written
    try:
        if named := _file_named(written, file.path.parent):
            source = read_text(named)
        used = meta.find_undeclared_variables(templates.environment().parse(source))
        templates.compiled(source)
    except ConfigError as error:
        raise file.fault(where, str(error)) from None
    except TemplateSyntaxError as error:
        cause = f"Line {error.lineno} of this prompt is no valid template: {error.message}"
        raise file.fault(where, cause) from None
    except (RecursionError, SyntaxError, MemoryError):  # Python's own limits, on what Jinja writes
        raise file.fault(where, "This prompt is nested too deeply. Simplify it.") from None
    for name in sorted(used - _VARIABLES[kind]):
        cure = suggest(name, _VARIABLES[kind])
        raise file.fault(where, f"This prompt uses the unknown variable {name!r}. {cure}")
    return source


def _file_named(prompt: str, folder: Path) -> Path | None:
    """Return the file that a prompt names. "See notes.md" names one only if that exists."""
    name = prompt.strip().replace("\\", "/")
    if not name.lower().endswith(_PROMPT_FILES):
        return None
    is_there = os.path.isfile(folder / name)  # noqa: PTH113  (Path's own raises at a long name)
    return as_path(folder / name) if is_there or len(name.split()) == 1 else None


def as_file(definition: Definition) -> str:
    """Return the text of a task file that loads as this definition."""
    fields = definition.model_dump(mode="json", exclude_defaults=True, exclude={"prompts"})
    stock = templates.defaults()
    if own := {name: p for name, p in definition.prompts.items() if p != stock.get(name, p)}:
        fields["prompts"] = own
    return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=100)
