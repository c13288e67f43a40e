"""What the built-in techniques have in common: each is its own settings, and can be called."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, ConfigDict

from mullover.context import Context, Technique
from mullover.core.frozen import Frozen
from mullover.core.thought import Thought
from mullover.search.candidates import attempt

Nested = Annotated[
    str | Callable[[Any, Thought], Awaitable[Thought]],
    BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value),
]
"""Another technique: its name, which brings the run's settings for it, or the thing itself."""


class Builtin(Frozen):
    model_config = ConfigDict(use_attribute_docstrings=True)

    version: ClassVar[int] = 1
    """Raise it with any change to what the technique asks, or when. Older runs then still open,
    but say that they cannot be resumed or replayed."""

    @abstractmethod
    async def run(self, ctx: Context, problem: Thought) -> Thought: ...

    async def __call__(self, ctx: Context, thought: Thought) -> Thought:
        return await attempt(self.run, ctx, thought)


def names_in(technique: Nested) -> list[Nested]:
    """`cot+pal` is two."""
    if isinstance(technique, str):
        return [name.strip() for name in technique.split("+")]
    return [technique]


def nested(ctx: Context, technique: Nested) -> Technique:
    found = ctx.job.techniques[technique] if isinstance(technique, str) else technique
    return found if isinstance(found, Builtin) else partial(attempt, found)
