"""Where a line of thought stands with the check, and which line is the best so far."""

from collections.abc import Iterable, Sequence

from mullover.core.check import Verdict
from mullover.core.thought import Thought, id_order


def verdict_of(thought: Thought) -> Verdict | None:
    """What the check made of this thought's own patch, if it has one that was checked."""
    return Verdict.model_validate(thought.data["verdict"]) if "verdict" in thought.data else None


def last_verdict(lineage: Sequence[Thought]) -> Verdict | None:
    return next(filter(None, map(verdict_of, reversed(lineage))), None)


def is_verified(thought: Thought) -> bool:
    return bool((verdict := verdict_of(thought)) and verdict.verified)


def best_lineage(thoughts: Iterable[Thought], winner: Thought | None = None) -> list[Thought]:
    """The winner's line; else the check's favourite; else the furthest, with the best score.

    It is empty if nothing but the problem, or nothing that survived, was thought.
    """
    by_id = {thought.id: thought for thought in thoughts}

    def lineage(thought: Thought) -> list[Thought]:
        return [*(lineage(by_id[thought.parent]) if thought.parent else []), thought]

    def merit(line: list[Thought]) -> tuple[float, int, float]:
        verdict = last_verdict(line)
        steps = len({thought.kind for thought in line})
        return verdict.progress if verdict else -1, steps, line[-1].score or 0

    def alive(thought: Thought) -> bool:
        verdict = verdict_of(thought)
        tampers = verdict and not verdict.runs and not verdict.verified
        return thought.kind != "problem" and thought.score != 0 and not tampers

    if winner and alive(winner):
        return lineage(by_id[winner.id])
    ordered = sorted(filter(alive, by_id.values()), key=lambda thought: id_order(thought.id))
    return max(map(lineage, ordered), key=merit, default=[])
