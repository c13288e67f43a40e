"""The command line. It imports the engine only once a command runs, so that help is fast."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from io import TextIOWrapper


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        _restart_in_utf8()
    from mullover.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        status = app(words or ["--help"], prog_name="mullover", standalone_mode=False)
    except Exception as error:  # wrong usage, or a crash outside `actions.perform`
        from mullover.cli.output import Output

        status = Output(json="--json" in words).error(error)
    sys.exit(status)


def _restart_in_utf8() -> None:
    """Restart Python in UTF-8 mode if the locale would encode paths and commands otherwise."""
    if sys.getfilesystemencoding() != "utf-8":
        with suppress(UnicodeError):  # then the arguments really are in the locale's encoding
            words = [os.fsencode(word).decode().encode() for word in sys.argv[1:]]
            python = map(os.fsencode, (sys.executable, "-Xutf8", "-P", "-m", "mullover"))
            os.execv(sys.executable, [*python, *words])
