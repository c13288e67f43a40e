"""Prompts as templates. Users' and models' text goes in as values, so it stays text."""

import re
from functools import cache, lru_cache
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mullover.core.errors import ConfigError

_FOLDER = Path(__file__).parent / "prompts"


@cache
def defaults() -> dict[str, str]:
    return {file.stem: file.read_text("utf-8") for file in sorted(_FOLDER.rglob("*.j2"))}


def literal(text: str) -> str:
    """A template that gives exactly this text."""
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
    """A code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
