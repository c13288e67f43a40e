"""What a run tells its caller as it goes."""

from typing import Literal

from mullover.core.budget import Budget, ModelUsage
from mullover.core.frozen import Frozen
from mullover.core.thought import Assessment, Thought


class Event(Frozen):
    """Later releases may add kinds, so ignore those you do not know."""

    run_id: str
    kind: Literal["started", "progress", "warning", "call", "thought", "assessment", "busy", "idle"]
    text: str = ""
    thought: Thought | None = None
    """`busy` and `idle` enclose work on it or, without one, the start of the model in `text`."""
    assessment: Assessment | None = None
    usage: ModelUsage | None = None
    """For a `call`, what that one attempt cost; for `started`, what earlier sittings did."""
    budget: Budget | None = None
    """For `started`, the run's limits."""
