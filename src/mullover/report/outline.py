"""A run's thoughts as every view arranges them: what hangs under what, and how each stands."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple, Self

from mullover.core.result import Result
from mullover.core.thought import PROBLEM_KINDS, Thought

State = Literal["running", "verified", "refuted", "chosen", "pruned", "open"]


class Row(NamedTuple):
    thought: Thought
    guide: str
    """The lines that lead to it, for a view made of text."""


class Outline:
    """Nothing here recurses, since a chain of thoughts can be any length."""

    def __init__(
        self,
        thoughts: Iterable[Thought],
        *,
        winner: str | None = None,
        going: bool = False,
        busy: Collection[str] = (),
    ) -> None:
        self.thoughts = {thought.id: thought for thought in thoughts}
        self._going, self._busy = going, busy
        self.above = {key: self._above(thought) for key, thought in self.thoughts.items()}
        self._parents = set(self.above.values())
        self._grandparents = {self.above[key] for key in self._parents if key}
        self.path = dict.fromkeys(self._upwards(winner))
        """The ids from the answer back to the problem."""
        self.states = {key: self._state(thought) for key, thought in self.thoughts.items()}

    @classmethod
    def of(cls, result: Result, *, going: bool = False) -> Self:
        winner = None if going else result.details.get("winner")
        return cls(result.thoughts, winner=winner, going=going)

    def stance(self, thought: Thought) -> str | None:
        """Whether it `supports` or `refutes` the thought that it hangs under."""
        above = self.above[thought.id]
        stances = (link.relation for link in thought.links if link.target == above)
        return next((stance for stance in stances if stance != "revises"), None)

    def role(self, thought: Thought) -> str:
        """What to call it: by its kind, though for an argument the side says more."""
        return (thought.kind == "argument" and self.stance(thought)) or thought.kind

    def census(self) -> Counter[State]:
        return Counter(self.states.values())

    def runners_up(self, most: int = 3) -> list[Thought]:
        """The best of what was tried in place of a step on the answer's path."""
        chosen = {self.thoughts[key].kind for key in self.path}.difference(PROBLEM_KINDS)
        rivals = [
            thought
            for key, thought in self.thoughts.items()
            if thought.kind in chosen and key not in self.path
        ]
        rivals.sort(key=lambda thought: ("verdict" not in thought.data, -(thought.score or 0)))
        return rivals[:most]

    def foremost(self, most: int) -> set[str]:
        """So many thoughts that matter most, each with as much of its line as there is room for."""
        newest = list(self.thoughts)[::-1]
        urgent = (key for key in newest if self.states[key] in ("running", "verified"))
        roots = (key for key in self.thoughts if self.above[key] is None)
        rivals = (thought.id for thought in self.runners_up())
        shown: set[str] = set()
        for tip in (*roots, *self.path, *urgent, *rivals, *newest):
            for key in self._upwards(tip):
                if key in shown or len(shown) == most:
                    break
                shown.add(key)
        return shown

    def rows(self, most: int | None = None) -> Iterator[Row]:
        """In reading order. An only child stands right under its parent, so chains stay narrow."""
        shown = self.thoughts if most is None else self.foremost(most)
        children: dict[str | None, list[Thought]] = defaultdict(list)
        for key, thought in self.thoughts.items():
            if key in shown:
                above = next((k for k in self._upwards(self.above[key]) if k in shown), None)
                children[above].append(thought)
        stack = [(root, "", "") for root in reversed(children[None])]
        while stack:
            thought, guide, margin = stack.pop()
            yield Row(thought, guide)
            below = children[thought.id]
            if len(below) == 1 and self.role(below[0]) == below[0].kind:
                stack.append((below[0], margin, margin))
            elif below:
                stack.append((below[-1], margin + "└ ", margin + "  "))
                stack += [(child, margin + "├ ", margin + "│ ") for child in below[-2::-1]]

    def _above(self, thought: Thought) -> str | None:
        """Its parent, except that a debate's post goes under the post that it answers."""
        for link in thought.links:
            target = self.thoughts.get(link.target)
            if target and link.relation != "revises" and target.parent == thought.parent:
                return target.id
        return thought.parent if thought.parent in self.thoughts else None

    def _upwards(self, key: str | None) -> Iterator[str]:
        while key in self.above:
            yield key
            key = self.above[key]

    def _state(self, thought: Thought) -> State:
        key, verdict = thought.id, thought.data.get("verdict")
        if key in self._busy:
            return "running"
        if verdict:
            return "verified" if verdict["verified"] else "refuted"
        if thought.score == 0:
            return "refuted"
        if thought.kind in (*PROBLEM_KINDS, "argument", "critique", "subagent"):
            return "open"  # none of these is a candidate
        if key in self.path:
            return "chosen"
        # While the run goes on, a thought counts as passed over once a sibling has children.
        passed_over = key not in self._parents and self.above[key] in self._grandparents
        return "pruned" if passed_over or not self._going else "open"
