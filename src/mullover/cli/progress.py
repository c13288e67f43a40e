"""An evaluation's progress: a bar on a terminal, and elsewhere a line every 5%."""

import sys

from rich import progress
from rich.text import Text

from mullover.cli.output import Output
from mullover.cli.screen import console, is_interactive
from mullover.core.budget import ModelUsage
from mullover.core.text import printable
from mullover.evaluation.outcome import TrialResult
from mullover.report import plain

_LINES = 20


class Bar:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._live: progress.Progress | None = None
        self._done = self._total = self._failed = 0
        self._usage = ModelUsage()

    def note(self, line: str) -> None:
        if self._live:
            self._live.console.print(Text(printable(line)))
        else:
            self._output.note(line)

    def begin(self, done: int, total: int) -> None:
        self._done, self._total = done, total
        if is_interactive(sys.stderr) and not self._output.quiet:
            self._live = progress.Progress(
                progress.BarColumn(20),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=console(sys.stderr),
                transient=True,
                redirect_stdout=False,
                speed_estimate_period=1800,
            )
            self._task = self._live.add_task("", completed=done, total=total)
            self._live.start()

    def advance(self, outcome: TrialResult) -> None:
        self._done += 1
        self._failed += bool(outcome.error)
        self._usage += outcome.usage
        tokens = self._usage.input_tokens + self._usage.output_tokens
        about = f"{tokens:,} tokens, {plain.dollars(self._usage.cost_usd)}"
        about += " (estimated)" * self._usage.estimated
        about += f", {self._failed:,} failed" * bool(self._failed)
        if self._live:
            self._live.update(self._task, completed=self._done, description=about)
        elif self._done * _LINES % self._total < _LINES:
            self.note(f"{self._done:,}/{self._total:,} trials: {about}")

    def close(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
