"""What a debate comes to: the winner, what stands behind and against it, and how close it was."""

from dataclasses import dataclass, replace
from typing import Self

from mullover.core.thought import Thought
from mullover.techniques.debate.argumentation import ArgumentGraph
from mullover.techniques.debate.board import Board

_UNANSWERED = 0.2
"""An objection that is at least this strong has not been answered."""
_RULING = "ruling"


@dataclass(frozen=True)
class Outcome:
    strength: dict[str, float]
    winner: Thought
    rivals: list[Thought]
    """Strongest first."""
    supporters: list[Thought]
    objections: list[Thought]
    pivots: list[Thought]

    @classmethod
    def of(cls, board: Board, chosen: Thought | None) -> Self:
        """Weigh the board. The position that a judge has chosen wins, or else the strongest."""
        posts, positions = {post.id: post for post in board.posts}, [p.id for p in board.positions]
        argued = board.graph()
        graph = _with_ruling(argued, chosen.id, positions) if chosen else argued
        strength = {name: round(value, 3) for name, value in graph.strengths().items()}
        ranking = graph.ranking(positions)
        winner = chosen.id if chosen else ranking[0]
        cluster = argued.behind(winner)
        objections = [
            name
            for name in argued.base
            if name not in positions
            and strength[name] >= _UNANSWERED
            and any((name, member) in argued.attacks for member in (winner, *cluster))
        ]
        pivots = graph.pivots(positions) if winner == ranking[0] else []
        return cls(
            strength,
            posts[winner],
            rivals=[posts[name] for name in ranking if name != winner],
            supporters=[posts[name] for name in cluster],
            objections=[posts[name] for name in objections],
            pivots=[posts[name] for name in pivots if name != _RULING],
        )

    @property
    def margin(self) -> float | None:
        if not self.rivals:
            return None
        return round(self.strength[self.winner.id] - self.strength[self.rivals[0].id], 3)

    def details(self) -> dict[str, object]:
        return {
            "positions": {p.text: self.strength[p.id] for p in (self.winner, *self.rivals)},
            "supporters": [post.text for post in self.supporters],
            "objections": [post.text for post in self.objections],
            "margin": self.margin,
            "pivots": [post.text for post in self.pivots],
        }


def _with_ruling(graph: ArgumentGraph, chosen: str, positions: list[str]) -> ArgumentGraph:
    """Add the judge's choice as one argument of full weight: for it, and against each rival."""
    return replace(
        graph,
        base={**graph.base, _RULING: 1},
        supports=graph.supports | {(_RULING, chosen)},
        attacks=graph.attacks | {(_RULING, name) for name in positions if name != chosen},
    )
