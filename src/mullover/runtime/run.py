"""What all the scopes of one run share."""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from mullover.core.budget import Budget, Exhausted
from mullover.core.event import Event, EventKind
from mullover.core.text import storable
from mullover.core.thought import Assessment, Thought
from mullover.runtime.clock import Clock
from mullover.runtime.delivery import EventDelivery
from mullover.runtime.journal import Journal
from mullover.runtime.ledger import Account, ParentBudget
from mullover.runtime.limiter import ConcurrencyLimiter
from mullover.runtime.streams import StreamProgress


class Run:
    def __init__(
        self,
        run_id: str,
        journal: Journal,
        budget: Budget,
        *,
        seed: int = 0,
        offline: bool = False,
        on_event: Callable[[Event], object] | None = None,
        parent_budget: ParentBudget | None = None,
    ) -> None:
        self.id = run_id
        self.journal = journal
        self.seed = seed
        self.offline = offline
        """This is a replay, so no effect is performed."""
        self.resumed = journal.has_effects()
        self.account = Account(budget, journal.charges(), parent_budget=parent_budget)
        self.clock = Clock(budget.max_time, journal.fact("elapsed") or 0)
        self.thoughts: dict[str, Thought] = {}
        self.assessments: dict[str, list[Assessment]] = {}
        self.spent: Exhausted | None = None
        """The first limit that a technique reached and then carried on without."""
        self.limiters: dict[str, list[ConcurrencyLimiter]] = {}
        """By provider, the limiters of its models."""
        self.streams = StreamProgress(partial(self.emit, "streaming"))
        self._delivery = EventDelivery(on_event) if on_event else None
        self._warned: set[str] = set()

    def emit(self, kind: EventKind, text: str = "", **details: Any) -> None:
        if self._delivery:
            self._delivery.send(Event(run_id=self.id, kind=kind, text=storable(text), **details))

    def delivering(self) -> AbstractAsyncContextManager[None]:
        """Await an async `on_event` during this block. It has had every event by the end."""
        return self._delivery.running() if self._delivery else nullcontext()

    @contextmanager
    def busy(self, text: str = "", **details: Any) -> Iterator[None]:
        self.emit("busy", text, **details)
        try:
            yield
        finally:
            self.emit("idle", text, **details)

    def warn(self, text: str) -> None:
        """Say, once, that something was degraded."""
        if text not in self._warned:
            self._warned.add(text)
            self.journal.add_warning(storable(text))
            self.emit("warning", text)
