"""Beam search: expand a whole level at once, and keep its best."""

import random
from collections.abc import Sequence

from mullover.search.policies.base import Expand, Node, Policy, SearchConfig, Trial


class Beam(Policy):
    def __init__(self, root: Node, config: SearchConfig, rng: random.Random) -> None:
        super().__init__(root, config, rng)
        self._level = {root.id}

    def on_children(self, trial: Expand, children: Sequence[Node]) -> None:
        self._level |= {child.id for child in children}

    def choose(self) -> Sequence[Trial]:
        if self.in_flight:
            return []
        level = [self.frontier[key] for key in self._level & self.frontier.keys()]
        if self.best:  # Where paths differ in length, one goes on only if it may end better.
            level = [node for node in level if (node.score or 0) > (self.best.score or 0)]
        if doubts := self.review(level, self.config.keep):
            return doubts
        self._level = set()
        return [Expand(node) for node in self.pick(level, self.config.keep)]
