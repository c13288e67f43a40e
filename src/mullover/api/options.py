"""The keywords of `solve`: their types, and the checks that come before they are used."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from mullover.core.budget import Budget
from mullover.core.errors import ConfigError, suggest
from mullover.core.event import Event
from mullover.option_schema import Options as Options
from mullover.tasks.task import Task

if TYPE_CHECKING:
    from mullover.option_schema import AnyModel

Models: TypeAlias = "AnyModel | Sequence[AnyModel]"
OnEvent = Callable[[Event], object]
OnQuestion = Callable[[str], str | Awaitable[str]]
Tools = Sequence[Callable[..., Any]]

_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("check", "confirm", "setup", "since", "system"), (str,)),
    "task": (str, Path, Task),
    "budget": (Budget,),
}


def validate(options: Options) -> None:
    """Refuse an unknown keyword, and a wrong type that `Settings` would not catch."""
    for name in options.keys() - Options.__annotations__.keys():
        raise ConfigError(f"Unknown option {name!r}. {suggest(name, Options.__annotations__)}")
    for name, types in _TYPES.items():
        if not isinstance(options.get(name) or None, (*types, type(None))):
            raise ConfigError(f"`{name}` must be a {' or '.join(t.__name__ for t in types)}.")
