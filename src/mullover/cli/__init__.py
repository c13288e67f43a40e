"""The command line. It imports the engine only once a command runs, so that help comes at once."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from io import TextIOWrapper


def main(arguments: Sequence[str] | None = None) -> None:
    import typer

    from mullover.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = [_as_utf8(word) for word in (sys.argv[1:] if arguments is None else arguments)]
    try:
        status = app(words or ["--help"], prog_name="mullover", standalone_mode=False)
    except typer.TyperException as error:
        from mullover.cli.output import Output

        status = Output(json="--json" in words).usage_error(error)
    sys.exit(status)


def _as_utf8(word: str) -> str:
    """Under an ASCII locale Python mangles UTF-8 arguments, but keeps their bytes."""
    with suppress(UnicodeError):
        return os.fsencode(word).decode()
    return word
