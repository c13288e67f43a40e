"""Finding a task by what the caller wrote, with the hooks that belong to it."""

from pathlib import Path

from mullover.core.errors import ConfigError
from mullover.domains.game24 import Game24
from mullover.tasks import loading
from mullover.tasks.definition import Definition
from mullover.tasks.task import Task, definition_of, redefined
from mullover.workspace.documents import as_path

_LONGEST_CHAIN = 10
_HOOKS: dict[str, type[Task]] = {"game24": Game24}


def named(source: str | Path | Task) -> list[Task]:
    """Return one task, or the chain that `debug,refactor` stands for."""
    if isinstance(source, Task):
        return [source if is_own(source) else restored(definition_of(source))]
    chained = isinstance(source, str) and not _is_file(source)
    names = [name.strip() for name in str(source).split(",")] if chained else [source]
    if len(names) > _LONGEST_CHAIN:
        raise ConfigError(f"--task chains at most {_LONGEST_CHAIN} tasks. Give fewer.")
    return [restored(loading.load(name)) for name in names]


def _is_file(name: str) -> bool:
    return len(name) < 256 and as_path(name).is_file()


def is_own(task: Task) -> bool:
    """Whether its hooks are the caller's code, which a stored run cannot hold."""
    return type(task) not in (Task, *_HOOKS.values())


def builtin_name(task: Task) -> str | None:
    """Return its name if it is a built-in task, and not the user's own under such a name."""
    name = (definition := definition_of(task)).name
    is_builtin = name in loading.builtin_names() and definition == loading.load(name)
    return name if is_builtin and not is_own(task) else None


def hooks(name: str, own: Task | None = None) -> Task:
    """Return the caller's own task, or else the built-in hooks for a task of this name."""
    return own or _HOOKS.get(name, Task)("custom")


def restored(definition: Definition, own: Task | None = None) -> Task:
    """Return the task for a stored definition."""
    return redefined(hooks(definition.name, own), definition)
