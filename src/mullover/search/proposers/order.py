"""What a branch is handed."""

from collections.abc import Callable
from dataclasses import dataclass

from mullover.core.thought import Thought


@dataclass(frozen=True)
class Order:
    """A request for a parent's children."""

    parent: Thought
    depth: int = 1
    serial: int = 0
    """How many expansions the search asked for before this one."""
    round: int = 0
    """How many of those were of this parent."""
    tried: tuple[Thought, ...] = ()
    """The parent's earlier children."""
    known: Callable[[str], bool] = lambda state: False
    """Whether the search had reached a state when this order was given."""
