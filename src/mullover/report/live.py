"""The live view of a run's thought tree, drawn from its events."""

import time
from collections import Counter

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from mullover.core.budget import Budget, ModelUsage
from mullover.core.event import Event
from mullover.core.result import Result
from mullover.core.thought import Thought
from mullover.report import terminal
from mullover.report.thought_tree import ThoughtTree

_MAX_ROWS = 30
_OTHER_LINES = 5
"""Lines for the totals and a margin: what scrolls off the screen cannot be redrawn."""


class LiveTree:
    """A rich renderable. Another thread draws it, so drawing copies the state first."""

    def __init__(self) -> None:
        self.usage = ModelUsage()
        self._thoughts: dict[str, Thought] = {}
        self._busy: Counter[str] = Counter()
        self._budget = Budget()
        self._began = time.monotonic()
        self._streaming = ""
        self._final: ThoughtTree | None = None

    def update(self, event: Event) -> None:
        self._budget = event.budget or self._budget
        if event.kind == "streaming":
            self._streaming = event.text
        if event.usage:
            self.usage += event.usage
        if event.thought and event.kind in ("busy", "idle"):
            self._busy[event.thought.id] += 1 if event.kind == "busy" else -1
        elif event.thought:
            self._thoughts[event.thought.id] = event.thought

    def finish(self, result: Result) -> None:
        self._final = ThoughtTree(self._thoughts.values(), winner=result.details.get("winner"))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        busy = {key for key, branches in dict(self._busy).items() if branches}
        tree = self._final or ThoughtTree(list(self._thoughts.values()), running=True, busy=busy)
        limit = max(min(options.size.height - _OTHER_LINES, _MAX_ROWS), 1)
        rows = terminal.draw_tree(tree, options.max_width, limit=limit, ids=False)
        spending = terminal.spending(self.usage, self._budget, time.monotonic() - self._began)
        counts = terminal.state_counts(tree, len(rows))
        if streaming := self._streaming:
            counts.append(f". {streaming}", "dim")
        for line in (Text(), *rows, counts, spending):
            line.truncate(options.max_width, overflow="ellipsis")
            yield line
