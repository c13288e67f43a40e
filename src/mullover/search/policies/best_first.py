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
"""The score assumed for an unjudged node: it is judged before any that scored less is expanded."""
_PER_LEVEL = 0.1
"""Added for depth. Judges' scores are noisy, and a search that only widens never answers."""
_SHORTLIST = 32
"""Only so many beyond those kept are weighed, so that a choice costs the same in any tree."""


class BestFirst(Policy):
    def __init__(self, root: Node, config: SearchConfig, rng: random.Random) -> None:
        super().__init__(root, config, rng)
        self._since_answer = 0
        # Best first. Some have left the frontier since.
        self._queue = [(self._priority(root), root)]

    def choose(self) -> Sequence[Trial]:
        trials: list[Trial] = []
        while len(self.in_flight) + len(trials) < self.config.keep:
            if not (trial := self._next([*self.in_flight, *trials])):
                break
            trials.append(trial)
        return trials

    def _next(self, in_flight: list[Trial]) -> Trial | None:
        busy = {n.id for t in in_flight for n in (t.nodes if isinstance(t, Review) else [t.node])}
        candidates = [node for node in self._shortlist(len(busy)) if node.id not in busy]
        if best := self.best:
            candidates = [
                node for node in candidates if (node.score or 0) > (self._priority(best).score or 0)
            ]
        if not candidates or self._since_answer >= self.config.keep:
            return None
        node = self.frontier[self.pick(candidates)[0].id]
        if node.depth and node.score is None and not node.samples:
            return Review((node,))
        for doubt in self.review(candidates, self.config.keep):
            if node.id in (ids := [n.id for n in doubt.nodes]):
                return Review(tuple(self.frontier[key] for key in ids))
        self._since_answer += bool(self.best)
        return Expand(node, judged=False)

    def _shortlist(self, more: int) -> list[Node]:
        candidates: list[Node] = []
        while len(candidates) < min(len(self._queue), _SHORTLIST + self.config.keep + more):
            prioritised, node = self._queue[len(candidates)]
            if self.frontier.get(node.id) is node:
                candidates.append(prioritised)
            else:
                del self._queue[len(candidates)]
        return candidates

    def _track(self, node: Node) -> None:
        super()._track(node)
        if node.status is Status.OPEN:
            insort(self._queue, (self._priority(node), node), key=lambda entry: rank(entry[0]))

    def _priority(self, node: Node) -> Node:
        score = _UNJUDGED if node.score is None and not node.samples else node.score or 0
        return replace(node, score=score + _PER_LEVEL * node.depth)
