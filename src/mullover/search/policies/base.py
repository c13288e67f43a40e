"""The ask/tell protocol between the driver and a policy, and the base of all policies."""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from mullover.core.thought import id_order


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
    model: int | None = None
    """Make just one call, to this model. Otherwise all the models write their shares."""
    judged: bool = True
    """If false, the open children come back unjudged, for the policy to review as it needs."""


@dataclass(frozen=True)
class Review:
    """Draw one more judge sample for each of these, or one more vote among them."""

    nodes: tuple[Node, ...]


Trial = Expand | Review


@dataclass(frozen=True)
class SearchConfig:
    keep: int = 3
    """The width of a beam, or else the trials in flight."""
    depth: int = 3
    """The levels that an answer is expected to take."""
    models: int = 1
    sampled: bool = False
    """Choose in proportion to score, and not the best."""
    threshold: float = 0.25
    """The score under which a depth-first search backtracks."""
    samples: int = 3
    """The most judge samples for one node."""
    doubt: float = 0.15
    """How far off a judge's single sample is taken to be, at most."""
    max_backtracks: int = 3
    """How often the search may backtrack, after all its paths have failed."""


class Policy(ABC):
    """The driver runs what `ask` returns, and calls `tell` as each trial ends, in any order.

    The search is over when `ask` returns nothing and no trial is in flight. A subclass writes
    `choose`, which looks at the nodes and picks the next trials.
    """

    def __init__(self, root: Node, config: SearchConfig, rng: random.Random) -> None:
        self.root, self.config, self.rng = root, config, rng
        self.in_flight: list[Trial] = []
        self.frontier = {root.id: root}
        """The open nodes that have not been expanded."""
        self.answers: dict[str, Node] = {}
        self.expansions: Counter[str] = Counter()
        self._open = dict(self.frontier)
        self._states = {root.state}
        self._backtracks = 0

    @abstractmethod
    def choose(self) -> Sequence[Trial]: ...

    def on_children(self, trial: Expand, children: Sequence[Node]) -> None:  # noqa: B027
        """Take note of an expansion's living children whose states are new, best first."""

    def ask(self) -> Sequence[Trial]:
        trials = self.choose()
        if not trials and not self.in_flight:
            trials = (
                self.review(ranked(self.answers.values()), 1) if self.best else self._backtrack()
            )
        for trial in trials:
            if isinstance(trial, Expand):
                self.expansions[trial.node.id] += 1
                self.frontier.pop(trial.node.id, None)
        self.in_flight += trials
        return trials

    def tell(self, trial: Trial, nodes: Sequence[Node]) -> None:
        """Take the children of an `Expand`, or the nodes of a `Review` with their new scores."""
        self.in_flight.remove(trial)
        if isinstance(trial, Review):
            for node in nodes:
                self._track(node)
            return
        children = []
        for node in ranked(nodes):
            if node.status is not Status.DEAD and node.state not in self._states:
                self._states.add(node.state)
                self._track(node)
                children.append(node)
        self.on_children(trial, children)

    def prune(self, node: Node) -> None:
        """Drop a node that a child has refuted."""
        self._track(replace(node, status=Status.DEAD))

    @property
    def best(self) -> Node | None:
        return min(self.answers.values(), key=rank, default=None)

    def pick(self, nodes: Iterable[Node], count: int = 1) -> list[Node]:
        """Return the best so many or, in a sampled search, so many drawn in proportion to score."""
        pool = ranked(nodes)
        if self.config.sampled:
            # Sorting by these keys draws without replacement (Efraimidis and Spirakis, 2006).
            pool.sort(key=lambda node: self.rng.expovariate(node.score or 1e-6))
        return pool[:count]

    def review(self, nodes: Iterable[Node], keep: int) -> list[Review]:
        """Ask to review the nodes that one more sample could move into or out of the top `keep`."""
        scored = [(node, node.score) for node in ranked(nodes) if node.score is not None]
        if len(scored) <= keep:
            return []
        cut = (scored[keep - 1][1] + scored[keep][1]) / 2
        contested = tuple(
            node
            for node, score in scored
            if 0 < node.samples < self.config.samples
            and abs(score - cut) < self.config.doubt / node.samples
        )
        return [Review(contested)] if contested else []

    def _track(self, node: Node) -> None:
        for nodes in (self.frontier, self.answers, self._open):
            nodes.pop(node.id, None)
        if node.status is Status.OPEN:
            self._open[node.id] = self.frontier[node.id] = node
        elif node.status is not Status.DEAD:
            self.answers[node.id] = node

    def _backtrack(self) -> list[Trial]:
        """With no answer yet, expand the nodes that were passed over, then those tried least."""
        if self._backtracks >= self.config.max_backtracks:
            return []
        self._backtracks += 1
        least_tried = sorted(ranked(self._open.values()), key=lambda n: self.expansions[n.id])
        return [Expand(node) for node in least_tried[: self.config.keep]]


def ranked(nodes: Iterable[Node]) -> list[Node]:
    """Sort nodes, best first. The unscored come last, and ties break by id."""
    return sorted(nodes, key=rank)


def rank(node: Node) -> tuple[object, ...]:
    return node.status is not Status.GOAL, node.score is None, -(node.score or 0), id_order(node.id)
