"""Prompts as templates. Users' and models' text goes in as values, so it stays text."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mullover.core.errors import ConfigError


def prompts_beside(module: str) -> Callable[..., str]:
    """Return a function that renders, by name, a template in the `prompts` beside this module."""
    return lambda name, /, **values: render(_sources(module)[name], values, name=name)


def defaults() -> dict[str, str]:
    """Return the prompts that a task file may replace."""
    return _sources(__file__)


@cache
def _sources(module: str) -> dict[str, str]:
    files = sorted(Path(module).with_name("prompts").glob("*.j2"))
    return {file.stem: file.read_text("utf-8") for file in files}


def literal(text: str) -> str:
    """Return a template that gives exactly this text."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text) + "\n"


def render(source: str, values: dict[str, object], *, name: str) -> str:
    try:
        return compiled(source).render(values).strip()
    except (TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise ConfigError(f"The prompt {name!r} cannot be filled in: {error}.") from None


@lru_cache(maxsize=256)
def compiled(source: str) -> Template:
    template = environment().from_string(source)
    template.globals = dict(template.globals)  # a ChainMap is slow to copy, as each render does
    return template


@cache
def environment() -> ImmutableSandboxedEnvironment:
    jinja = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    jinja.filters["fenced"] = fenced
    return jinja


def fenced(text: str, language: str = "") -> str:
    """Return a code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
