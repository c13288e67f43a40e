"""What a model can call, and what it sees in return."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Self, cast

from pydantic import PydanticUserError, TypeAdapter, ValidationError, validate_call
from pydantic_core import to_jsonable_python

from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.model import ToolSpec
from mullover.core.thought import Evidence
from mullover.core.threads import in_background


class Observation(Frozen):
    text: str
    failed: bool = False
    tree: str | None = None
    """The code after the call, if that changed it."""
    evidence: tuple[Evidence, ...] = ()
    data: dict[str, Any] = {}
    """To be kept on the thought."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[Observation]]

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        """Wrap a typed function, async or not. Its docstring is what the model is told."""
        name = getattr(function, "__name__", "")
        if not (inspect.isroutine(inspect.unwrap(function)) and name.isidentifier()):
            raise ConfigError(f"The tool {function!r} is no named function. Write it with `def`.")

        @wraps(function)  # so that pydantic sees through any decorator
        def plain(**arguments: object) -> object:
            return function(**arguments)

        try:
            parameters = TypeAdapter(cast(type[Any], plain)).json_schema()
            checked = validate_call(plain)
        except (PydanticUserError, NameError, TypeError) as error:
            cause = str(error).partition("\n")[0].partition(". ")[0]
            raise ConfigError(
                f"The tool {name} needs arguments that JSON can hold: {cause}."
            ) from None
        if parameters.get("type") != "object":
            raise ConfigError(f"The tool {name} must take all its arguments by name. Wrap it.")

        async def run(arguments: dict[str, Any]) -> Observation:
            try:
                value = await in_background(lambda: checked(**arguments))
                value = await value if inspect.isawaitable(value) else value
            except ValidationError as error:
                faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
                return Observation(text="; ".join(faults), failed=True)
            return value if isinstance(value, Observation) else Observation(text=_as_text(value))

        for shape in parameters["properties"].values():
            shape.pop("title", None)  # it only repeats the name
        about = inspect.getdoc(function) or name
        return cls(ToolSpec(name=name, description=about, parameters=parameters), run)


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(to_jsonable_python(value, fallback=str), ensure_ascii=False)
