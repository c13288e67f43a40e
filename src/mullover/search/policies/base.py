"""What the driver and a policy say to each other."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from mullover.core.thought import id_order

# A judge's single sample is taken to be off by this much at most.
_DOUBT = 0.15


class Status(Enum):
    OPEN = auto()
    """It can be expanded."""
    ANSWER = auto()
    """It is complete, but no code can tell whether it is right."""
    GOAL = auto()
    """It is known to be right."""
    DEAD = auto()
    """Refuted, repeated, or failed with no depth left."""


@dataclass(frozen=True)
class Node:
    id: str
    depth: int
    status: Status
    state: str
    """Nodes with equal states are one."""
    score: float | None = None
    samples: int = 0
    """How often a judge was asked about it. 0 where a check settled the score."""


@dataclass(frozen=True)
class Expand:
    node: Node


@dataclass(frozen=True)
class Review:
    """Draw one more judge sample."""

    node: Node


Trial = Expand | Review


@dataclass(frozen=True)
class Shape:
    keep: int = 3
    samples: int = 3
    """The most judge samples for one node."""
    setbacks: int = 3
    """How often the search may go back, after a line has come to nothing."""


class Policy(ABC):
    """The driver runs what `ask` returns, and calls `tell` as each trial ends, in any order.

    The search is over when `ask` returns nothing and no trial is in flight.
    """

    def __init__(self, root: Node, shape: Shape, rng: random.Random) -> None:
        self.root, self.shape, self.rng = root, shape, rng
        self._states = {root.state}
        self._answers: dict[str, Node] = {}

    @abstractmethod
    def ask(self) -> Sequence[Trial]: ...

    @abstractmethod
    def tell(self, trial: Trial, nodes: Sequence[Node]) -> None:
        """The children of an `Expand`, or the node of a `Review` with its new score."""

    @property
    def best(self) -> Node | None:
        return next(iter(ranked(self._answers.values())), None)

    def admit(self, nodes: Iterable[Node]) -> list[Node]:
        """The living nodes whose states are new, best first."""
        fresh = []
        for node in ranked(nodes):
            if node.status is not Status.DEAD and node.state not in self._states:
                self._states.add(node.state)
                fresh.append(node)
        self.note(fresh)
        return fresh

    def note(self, nodes: Iterable[Node]) -> None:
        self._answers |= {n.id: n for n in nodes if n.status in (Status.ANSWER, Status.GOAL)}

    def contested(self, nodes: Sequence[Node], keep: int) -> list[Node]:
        """The nodes that one more judge sample could move into or out of the best `keep`."""
        scores = [node.score for node in ranked(nodes) if node.score is not None]
        if len(scores) <= keep:
            return []
        cut = (scores[keep - 1] + scores[keep]) / 2
        return [
            node
            for node in nodes
            if node.score is not None
            and 0 < node.samples < self.shape.samples
            and abs(node.score - cut) < _DOUBT / node.samples
        ]


def ranked(nodes: Iterable[Node]) -> list[Node]:
    """Best first. The unscored come last, and ties break by id."""
    return sorted(
        nodes,
        key=lambda n: (
            n.status is not Status.GOAL,
            n.score is None,
            -(n.score or 0),
            id_order(n.id),
        ),
    )
