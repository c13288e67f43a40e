"""What the built-in techniques have in common: each is its own settings, and can be called."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, ConfigDict

from mullover.context import Context, Technique
from mullover.context.selection import is_answer
from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.repair.one_call import as_patch
from mullover.runtime.replies import ParseError
from mullover.techniques.verifying import verified

Nested = Annotated[
    str | Callable[[Any, Thought], Awaitable[Thought]],
    BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value),
]
"""Another technique: its name, which brings the run's settings for it, or the technique itself."""


class Builtin(Frozen):
    model_config = ConfigDict(use_attribute_docstrings=True)

    version: ClassVar[int] = 2
    """Raise it with any change to what the technique asks, or when. Older runs then still open,
    but say that they cannot be resumed or replayed."""

    @abstractmethod
    async def run(self, ctx: Context, problem: Thought) -> Thought: ...

    async def __call__(self, ctx: Context, thought: Thought) -> Thought:
        return await _run(self.run, ctx, thought)


async def _run(technique: Technique, ctx: Context, problem: Thought) -> Thought:
    """Run a technique, and verify its answer: as a patch where one is wanted, or as it is."""
    try:
        found = await technique(ctx, problem)
    except ParseError as why:
        ctx.warn(f"A model gave no usable reply. {why}")
        return problem
    if not isinstance(found, Thought):
        raise ConfigError(f"A technique returned {headline(repr(found))}. Return a Thought.")
    if ctx.job.requirements.has_verifier:
        return await verified(ctx, found)
    return await as_patch(ctx, found) if ctx.job.wants_patch and is_answer(found) else found


def names_in(technique: Nested) -> list[Nested]:
    """Split `cot+pal` into its two techniques."""
    if isinstance(technique, str):
        return [name.strip() for name in technique.split("+")]
    return [technique]


def nested(ctx: Context, technique: Nested) -> Technique:
    found = ctx.job.techniques[technique] if isinstance(technique, str) else technique
    return found if isinstance(found, Builtin) else partial(_run, found)
