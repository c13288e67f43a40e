"""Adaptive branching tree search (AB-MCTS, arXiv 2503.04412).

At each node, Thompson sampling decides between going wider, and with which model, and going deeper.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from mullover.search.policies.base import Expand, Node, Policy, SearchConfig, Status, Trial

_MAX_STALLS = 2
"""Expansions in a row that bring nothing new, after which a node is not widened again."""


@dataclass
class _Arm:
    """A Beta distribution over a score. A trial in flight counts as a loss, until it is known."""

    wins: float = 0.5
    losses: float = 0.5
    in_flight: int = 0

    def draw(self, rng: random.Random) -> float:
        return rng.betavariate(self.wins, self.losses + self.in_flight)

    def learn(self, score: float) -> None:
        self.wins += score
        self.losses += 1 - score


@dataclass
class _Vertex:
    node: Node
    wider: list[_Arm]
    """One for each model."""
    parent: "_Vertex | None" = None
    children: list["_Vertex"] = field(default_factory=list)
    deeper: _Arm = field(default_factory=_Arm)
    value: _Arm = field(default_factory=_Arm)
    """The value of its subtree, for its parent's choice."""
    stalls: int = 0

    def free_models(self) -> list[int]:
        idle = [model for model, arm in enumerate(self.wider) if not arm.in_flight]
        return idle if self.stalls < _MAX_STALLS else []

    def can_expand(self) -> bool:
        return bool(self.free_models()) or any(child.can_expand() for child in self.children)

    def arms_from_root(self) -> list[_Arm]:
        """Return the arms that lead from the root to here."""
        return (
            [*self.parent.arms_from_root(), self.parent.deeper, self.value] if self.parent else []
        )


class Mcts(Policy):
    def __init__(self, root: Node, config: SearchConfig, rng: random.Random) -> None:
        super().__init__(root, config, rng)
        self._vertices = {root.id: self._vertex(root, None)}
        self._planned = config.keep * config.depth  # as many expansions as a beam would make
        self._made = 0

    def choose(self) -> Sequence[Trial]:
        root, trials = self._vertices[self.root.id], list[Trial]()
        limit = self._planned * (1 if self.best else 1 + self.config.max_backtracks)
        while len(self.in_flight) + len(trials) < self.config.keep:
            if self._made >= limit or not root.can_expand():
                break
            vertex, model = self._descend(root)
            for arm in (*vertex.arms_from_root(), vertex.wider[model]):
                arm.in_flight += 1
            self._made += 1
            trials.append(Expand(vertex.node, model))
        return trials

    def _descend(self, vertex: _Vertex) -> tuple[_Vertex, int]:
        children = [child for child in vertex.children if child.can_expand()]
        draws = {model: vertex.wider[model].draw(self.rng) for model in vertex.free_models()}
        # A task of many steps has no answer until a path is complete, so half-way it goes deeper.
        must_deepen = not self.best and self._made >= self._planned / 2
        if children and (
            must_deepen or vertex.deeper.draw(self.rng) > max(draws.values(), default=-1)
        ):
            return self._descend(max(children, key=lambda child: child.value.draw(self.rng)))
        return vertex, max(draws, key=draws.__getitem__)

    def on_children(self, trial: Expand, children: Sequence[Node]) -> None:
        vertex = self._vertices[trial.node.id]
        vertex.stalls = 0 if children else vertex.stalls + 1
        for child in children:
            if child.status is Status.OPEN:
                self._vertices[child.id] = self._vertex(child, vertex)
                vertex.children.append(self._vertices[child.id])
        if trial.model is not None:
            reward = max(map(_score, children), default=0)
            for arm in (*vertex.arms_from_root(), vertex.wider[trial.model]):
                arm.in_flight -= 1
                arm.learn(reward)
            vertex.deeper.learn(reward)

    def prune(self, node: Node) -> None:
        super().prune(node)
        self._vertices[node.id].stalls, self._vertices[node.id].children = _MAX_STALLS, []

    def _vertex(self, node: Node, parent: _Vertex | None) -> _Vertex:
        vertex = _Vertex(node, [_Arm() for _ in range(self.config.models)], parent)
        for _ in range(3):  # a judge's score says more than one trial does
            vertex.value.learn(_score(node))
        return vertex


def _score(node: Node) -> float:
    return 0.5 if node.score is None else node.score
