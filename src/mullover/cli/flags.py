"""Typer's flags: those made from the option schema, and helpers for a command's own."""

from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from mullover import option_schema

Run = Annotated[str | None, Argument(metavar="[RUN]", help="By default this repository's latest.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, also on failure.")]
Quiet = Annotated[bool, Option("--quiet", help="Print no progress.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")]


def flag(metavar: str, about: str, *names: str) -> Any:
    return Option(None, *names, metavar=metavar, help=about)


def switch(name: str, about: str) -> Any:
    return Option(False, name, help=about)


def _annotation(option: option_schema.Option) -> object:
    names = filter(None, (f"--{option.key}".replace("_", "-"), option.short))
    value = str if option.type == option_schema.TIME else option.type
    return Annotated[value | None, Option(*names, metavar=option.metavar, help=option.help)]


with_flags = partial(option_schema.with_options, _annotation)
