"""Best-first search: one frontier over all depths, and no barrier.

A node is judged only when its turn comes, so a strong child spares the judging of its siblings.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from mullover.search.policies.base import Expand, Node, Policy, Review, Shape, Trial

_UNJUDGED = 0.7
"""What a node is hoped to score: it is judged before any that scored less is expanded."""
_PER_LEVEL = 0.1
"""Added for depth. Judges' scores are noisy, and a search that only widens never answers."""


class BestFirst(Policy):
    def __init__(self, root: Node, shape: Shape, rng: random.Random) -> None:
        super().__init__(root, shape, rng)
        self._since_answer = 0

    def choose(self) -> Sequence[Trial]:
        trials: list[Trial] = []
        while len(self.in_flight) + len(trials) < self.shape.keep:
            if not (trial := self._next([*self.in_flight, *trials])):
                break
            trials.append(trial)
        return trials

    def _next(self, under_way: list[Trial]) -> Trial | None:
        busy = {n.id for t in under_way for n in (t.nodes if isinstance(t, Review) else [t.node])}
        hopes = [self._hope(node) for key, node in self.frontier.items() if key not in busy]
        if self.best:
            hopes = [
                node for node in hopes if (node.score or 0) > (self._hope(self.best).score or 0)
            ]
        if not hopes or self._since_answer >= self.shape.keep:
            return None
        node = self.frontier[self.pick(hopes)[0].id]
        if node.depth and node.score is None and not node.samples:
            return Review((node,))
        for doubt in self.review(hopes, self.shape.keep):
            if node.id in (ids := [n.id for n in doubt.nodes]):
                return Review(tuple(self.frontier[key] for key in ids))
        self._since_answer += bool(self.best)
        return Expand(node, judged=False)

    def _hope(self, node: Node) -> Node:
        score = _UNJUDGED if node.score is None and not node.samples else node.score or 0
        return replace(node, score=score + _PER_LEVEL * node.depth)
