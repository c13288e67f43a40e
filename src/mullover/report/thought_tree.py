"""A run's thoughts arranged for display: the parent and the state of each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple, Self

from mullover.core.result import Result
from mullover.core.thought import PROBLEM_KINDS, Thought

State = Literal["running", "verified", "doubted", "refuted", "chosen", "pruned", "open"]
_RUNNERS_UP = 3


class Row(NamedTuple):
    thought: Thought
    guide: str
    """The branch lines drawn to its left in a text view."""


class ThoughtTree:
    """The tree that every view shows. No method recurses, since a chain can be any length."""

    def __init__(
        self,
        thoughts: Iterable[Thought],
        *,
        winner: str | None = None,
        running: bool = False,
        busy: Collection[str] = (),
    ) -> None:
        self.thoughts = {thought.id: thought for thought in _with_one_problem(list(thoughts))}
        self._running, self._busy = running, busy
        self.parent_of = {key: self._parent(thought) for key, thought in self.thoughts.items()}
        self._parents = set(self.parent_of.values())
        self._grandparents = {self.parent_of[key] for key in self._parents if key}
        self.path = dict.fromkeys(self._ancestry(winner))
        """The ids from the answer back to the problem."""
        self.states = {key: self._state(thought) for key, thought in self.thoughts.items()}

    @classmethod
    def of(cls, result: Result, *, running: bool = False) -> Self:
        winner = None if running else result.details.get("winner")
        return cls(result.thoughts, winner=winner, running=running)

    def stance(self, thought: Thought) -> str | None:
        """Return `supports` or `refutes` if the thought takes a stance on its parent."""
        parent = self.parent_of[thought.id]
        stances = (link.relation for link in thought.links if link.target == parent)
        return next((stance for stance in stances if stance != "revises"), None)

    def role(self, thought: Thought) -> str:
        """Return a thought's label: its stance if it is an argument, or else its kind."""
        return (thought.kind == "argument" and self.stance(thought)) or thought.kind

    def runners_up(self) -> list[Thought]:
        """Return the best alternatives to the steps on the answer's path."""
        chosen = {self.thoughts[key].kind for key in self.path} - {*PROBLEM_KINDS, "action"}
        others = [
            thought
            for key, thought in self.thoughts.items()
            if thought.kind in chosen and key not in self.path
        ]
        others.sort(key=lambda thought: ("verdict" not in thought.data, -(thought.score or 0)))
        return others[:_RUNNERS_UP]

    def most_important(self, limit: int) -> set[str]:
        """Return the ids of the `limit` most important thoughts, with as many ancestors as fit."""
        newest = list(self.thoughts)[::-1]
        urgent = (key for key in newest if self.states[key] in ("running", "verified", "doubted"))
        roots = (key for key in self.thoughts if self.parent_of[key] is None)
        others = (thought.id for thought in self.runners_up())
        shown: set[str] = set()
        for tip in (*roots, *self.path, *urgent, *others, *newest):
            for key in self._ancestry(tip):
                if key in shown or len(shown) == limit:
                    break
                shown.add(key)
        return shown

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        """Yield rows in reading order. An only child is not indented, so chains stay narrow."""
        shown = self.thoughts if limit is None else self.most_important(limit)
        children: dict[str | None, list[Thought]] = defaultdict(list)
        for key, thought in self.thoughts.items():
            if key in shown:
                parent = next((k for k in self._ancestry(self.parent_of[key]) if k in shown), None)
                children[parent].append(thought)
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

    def _parent(self, thought: Thought) -> str | None:
        """Return the parent to show. For a debate's post, that is the post that it answers."""
        for link in thought.links:
            target = self.thoughts.get(link.target)
            if target and link.relation != "revises" and target.parent == thought.parent:
                return target.id
        return thought.parent if thought.parent in self.thoughts else None

    def _ancestry(self, key: str | None) -> Iterator[str]:
        while key in self.parent_of:
            yield key
            key = self.parent_of[key]

    def _state(self, thought: Thought) -> State:
        key, verdict = thought.id, thought.data.get("verdict")
        if key in self._busy:
            return "running"
        if verdict and (verdict.get("audit") or {}).get("doubts"):
            return "doubted"
        if verdict:
            return "verified" if verdict["verified"] else "refuted"
        if thought.score == 0:
            return "refuted"
        if thought.kind in (*PROBLEM_KINDS, "argument", "critique", "subagent", "hand-over"):
            return "open"  # none of these is a candidate
        if key in self.path:
            return "chosen"
        # While the run is in progress, a thought is pruned once a sibling has children.
        passed_over = key not in self._parents and self.parent_of[key] in self._grandparents
        return "pruned" if passed_over or not self._running else "open"


def _with_one_problem(thoughts: list[Thought]) -> list[Thought]:
    """Merge the two roots of a run that was handed over to a task, which poses the problem anew."""
    roots = [thought for thought in thoughts if not thought.parent]
    if len(roots) != 2 or not any(thought.kind == "hand-over" for thought in thoughts):
        return thoughts
    old, new = roots
    others = (
        thought.model_copy(update={"parent": new.id}) if thought.parent == old.id else thought
        for thought in thoughts
        if thought.parent
    )
    return [new, *others]
