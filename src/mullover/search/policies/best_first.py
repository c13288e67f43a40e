"""Best-first search: one frontier over all depths, and no barrier.

A node is judged only when its turn comes, so a strong child spares the judging of its siblings.
"""

import random
from bisect import insort
from collections.abc import Sequence
from dataclasses import replace

from mullover.search.policies.base import (
    Expand,
    Node,
    Policy,
    Review,
    SearchConfig,
    Status,
    Trial,
    rank,
)

_UNJUDGED = 0.7
"""What a node is hoped to score: it is judged before any that scored less is expanded."""
_PER_LEVEL = 0.1
"""Added for depth. Judges' scores are noisy, and a search that only widens never answers."""
_SHORTLIST = 32
"""Only so many beyond those kept are weighed, so that a choice costs the same in any tree."""


class BestFirst(Policy):
    def __init__(self, root: Node, shape: SearchConfig, rng: random.Random) -> None:
        super().__init__(root, shape, rng)
        self._since_answer = 0
        self._queue = [(self._hope(root), root)]  # best first; some have left the frontier since

    def choose(self) -> Sequence[Trial]:
        trials: list[Trial] = []
        while len(self.in_flight) + len(trials) < self.shape.keep:
            if not (trial := self._next([*self.in_flight, *trials])):
                break
            trials.append(trial)
        return trials

    def _next(self, under_way: list[Trial]) -> Trial | None:
        busy = {n.id for t in under_way for n in (t.nodes if isinstance(t, Review) else [t.node])}
        hopes = [node for node in self._shortlist(len(busy)) if node.id not in busy]
        if best := self.best:
            hopes = [node for node in hopes if (node.score or 0) > (self._hope(best).score or 0)]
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

    def _shortlist(self, more: int) -> list[Node]:
        hopes: list[Node] = []
        while len(hopes) < min(len(self._queue), _SHORTLIST + self.shape.keep + more):
            hope, node = self._queue[len(hopes)]
            if self.frontier.get(node.id) is node:
                hopes.append(hope)
            else:
                del self._queue[len(hopes)]
        return hopes

    def _file(self, node: Node) -> None:
        super()._file(node)
        if node.status is Status.OPEN:
            insort(self._queue, (self._hope(node), node), key=lambda entry: rank(entry[0]))

    def _hope(self, node: Node) -> Node:
        score = _UNJUDGED if node.score is None and not node.samples else node.score or 0
        return replace(node, score=score + _PER_LEVEL * node.depth)
