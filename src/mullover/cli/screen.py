"""The live display of a run on the terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from mullover.core.event import Event
from mullover.core.result import Result
from mullover.report.live import LiveTree

_WIDTH_OF_A_PIPE = 120


def is_interactive(stream: TextIO) -> bool:
    """Return whether the stream is a terminal that allows colour and redrawing."""
    unwanted = os.environ.get("NO_COLOR") or os.environ.get("TERM") in ("dumb", "unknown")
    return stream.isatty() and not unwanted


def console(stream: TextIO) -> Console:
    """Return a console that leaves wrapping to the terminal, so that a copied line stays whole."""
    width = None if stream.isatty() else _WIDTH_OF_A_PIPE
    return Console(file=stream, force_terminal=is_interactive(stream), width=width, soft_wrap=True)


def write(stream: TextIO, text: Text) -> None:
    if is_interactive(stream):
        console(stream).print(text)
    else:
        print(text.plain, file=stream, flush=True)


class Screen:
    def __init__(self) -> None:
        self._tree = LiveTree()
        self._console = console(sys.stderr)
        self._live: Live | None = None
        self._pauses = 0

    def event(self, event: Event) -> None:
        self._tree.update(event)
        if event.kind in ("busy", "idle") and not event.thought:
            # A model that starts may need a download, which draws a bar of its own.
            self._pauses += 1 if event.kind == "busy" else -1
        self._update()

    def print(self, line: str) -> None:
        """Print above the tree."""
        self._console.print(Text(line), soft_wrap=False)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hide the display while a question is asked."""
        self._pauses += 1
        self._update()
        try:
            yield
        finally:
            self._pauses -= 1
            self._update()

    def end(self, result: Result) -> None:
        """Print the final tree, which stays on the screen."""
        self.clear()
        if len(result.thoughts) > 1:
            self._tree.finish(result)
            self._console.print(self._tree)

    def clear(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _update(self) -> None:
        if self._pauses:
            self.clear()
        elif not self._live:
            self._live = Live(
                self._tree, console=self._console, transient=True, redirect_stdout=False
            )
            self._live.start(refresh=True)
