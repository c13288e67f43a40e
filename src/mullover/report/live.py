"""The tree as it grows, drawn from a run's events."""

import time
from collections import Counter

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from mullover.core.budget import Budget, ModelUsage
from mullover.core.event import Event
from mullover.core.result import Result
from mullover.core.thought import Thought
from mullover.report import terminal
from mullover.report.outline import Outline

_MOST_ROWS = 30
_OTHER_LINES = 5
"""The figures below the tree, and some room: what scrolls off the screen cannot be redrawn."""


class Growth:
    """A renderable. It is drawn from another thread, so drawing starts by copying what it needs."""

    def __init__(self) -> None:
        self.usage = ModelUsage()
        self._thoughts: dict[str, Thought] = {}
        self._busy: Counter[str] = Counter()
        self._budget = Budget()
        self._began = time.monotonic()
        self._final: Outline | None = None

    def take(self, event: Event) -> None:
        self._budget = event.budget or self._budget
        if event.usage:
            self.usage += event.usage
        if event.thought and event.kind in ("busy", "idle"):
            self._busy[event.thought.id] += 1 if event.kind == "busy" else -1
        elif event.thought:
            self._thoughts[event.thought.id] = event.thought

    def settle(self, result: Result) -> None:
        self._final = Outline(self._thoughts.values(), winner=result.details.get("winner"))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        busy = {key for key, branches in dict(self._busy).items() if branches}
        outline = self._final or Outline(list(self._thoughts.values()), going=True, busy=busy)
        most = max(min(options.size.height - _OTHER_LINES, _MOST_ROWS), 1)
        rows = terminal.tree(outline, options.max_width, most=most, ids=False)
        spending = terminal.spending(self.usage, self._budget, time.monotonic() - self._began)
        for line in (Text(), *rows, terminal.census(outline, len(rows)), spending):
            line.truncate(options.max_width, overflow="ellipsis")
            yield line
