"""Depth-first search: follow the best child, and backtrack where none is good enough."""

import random
from collections.abc import Sequence

from mullover.search.policies.base import Expand, Node, Policy, SearchConfig, Trial


class DepthFirst(Policy):
    def __init__(self, root: Node, config: SearchConfig, rng: random.Random) -> None:
        super().__init__(root, config, rng)
        self._stack = [[root.id]]  # of siblings

    def on_children(self, trial: Expand, children: Sequence[Node]) -> None:
        self._stack.append([child.id for child in children])

    def choose(self) -> Sequence[Trial]:
        if self.in_flight or any(map(self._good_enough, self.answers.values())):
            return []
        while self._stack:
            untried = [self.frontier[key] for key in self._stack[-1] if key in self.frontier]
            if siblings := list(filter(self._good_enough, untried)):
                return self.review(siblings, 1) or [Expand(self.pick(siblings)[0])]
            self._stack.pop()
        return []

    def _good_enough(self, node: Node) -> bool:
        return node.score is None or node.score >= self.config.threshold
