"""Progress events, which a run sends to its caller."""

from typing import Literal

from mullover.core.budget import Budget, ModelUsage
from mullover.core.frozen import Frozen
from mullover.core.thought import Assessment, Thought

EventKind = Literal[
    "started", "progress", "streaming", "warning", "call", "thought", "assessment", "busy", "idle"
]


class Event(Frozen):
    """One event of a run. Later releases may add kinds, so ignore those you do not know."""

    run_id: str
    kind: EventKind
    text: str = ""
    """For `streaming`, how much of the replies in flight has come; empty once none is."""
    thought: Thought | None = None
    """Its subject. `busy` and `idle` without one bracket the start of the model named in `text`."""
    assessment: Assessment | None = None
    usage: ModelUsage | None = None
    """For a `call`, that attempt's usage; for `started`, the usage of earlier sessions."""
    budget: Budget | None = None
    """For `started`, the run's limits."""
