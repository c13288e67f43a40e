"""Beam search: expand a whole level at once, and keep its best."""

import random
from collections import Counter
from collections.abc import Sequence

from mullover.search.policies.base import (
    Expand,
    Node,
    Policy,
    Review,
    Shape,
    Status,
    Trial,
    ranked,
)


class Beam(Policy):
    def __init__(self, root: Node, shape: Shape, rng: random.Random) -> None:
        super().__init__(root, shape, rng)
        self._level = {root.id: root}
        self._born: list[Node] = []
        self._earlier: list[Node] = []
        self._expansions: Counter[str] = Counter()
        self._in_flight = 0
        self._setbacks = 0

    def ask(self) -> Sequence[Trial]:
        if self._in_flight:
            return []
        self._level |= {node.id: node for node in self.admit(self._born)}
        self._born = []
        trials = self._reviews() or self._advance()
        self._in_flight = len(trials)
        return trials

    def tell(self, trial: Trial, nodes: Sequence[Node]) -> None:
        self._in_flight -= 1
        if isinstance(trial, Expand):
            self._born += nodes
        else:
            self._level |= {node.id: node for node in nodes}
            self.note(nodes)

    def _open(self) -> list[Node]:
        return ranked(node for node in self._level.values() if node.status is Status.OPEN)

    def _reviews(self) -> Sequence[Trial]:
        if going_on := self._open():
            return [Review(node) for node in self.contested(going_on, self.shape.keep)]
        return [Review(node) for node in self.contested(ranked(self._level.values()), 1)]

    def _advance(self) -> Sequence[Trial]:
        going_on, self._level = self._open(), {}
        self._earlier += going_on
        chosen = (going_on or self._go_back())[: self.shape.keep]
        self._expansions.update(node.id for node in chosen)
        return [Expand(node) for node in chosen]

    def _go_back(self) -> list[Node]:
        """With no answer to show, take up what was passed over, and then what was tried least."""
        if self.best or self._setbacks >= self.shape.setbacks:
            return []
        self._setbacks += 1
        return sorted(ranked(self._earlier), key=lambda node: self._expansions[node.id])
