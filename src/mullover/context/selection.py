"""Where a line of thought stands with the check, and which line is the best so far."""

import math
from collections.abc import Callable, Iterable, Sequence

from mullover.context.trajectory import steps_of
from mullover.core.check import Verdict
from mullover.core.thought import PROBLEM_KINDS, Thought, id_order


def verdict_of(thought: Thought) -> Verdict | None:
    """What the check made of this thought's own patch, if it has one that was checked."""
    return Verdict.model_validate(thought.data["verdict"]) if "verdict" in thought.data else None


def last_verdict(lineage: Sequence[Thought]) -> Verdict | None:
    """What the check made of the code as this line leaves it. Any later change voids a verdict."""
    unchanged = (thought for thought in lineage[::-1] if thought.snapshot == lineage[-1].snapshot)
    return next(filter(None, map(verdict_of, unchanged)), None)


def is_verified(thought: Thought) -> bool:
    return bool((verdict := verdict_of(thought)) and verdict.verified)


def is_alive(thought: Thought) -> bool:
    """False of a problem that came back unsolved, and of what was refuted or tampers."""
    verdict = verdict_of(thought)
    tampers = verdict and not verdict.runs and not verdict.verified
    return thought.kind not in PROBLEM_KINDS and thought.score != 0 and not tampers


def is_answer(thought: Thought) -> bool:
    """False also of a report on why there is none."""
    return is_alive(thought) and not thought.data.get("gave_up")


def best_so_far(
    thoughts: Iterable[Thought], lineage: Callable[[Thought], list[Thought]]
) -> Thought | None:
    """The check's favourite; else the one that has got furthest, with the best score.

    Only answers and a task's steps count: no working note does, nor the answer to a mere part.
    """
    ordered = sorted(thoughts, key=lambda thought: id_order(thought.id))
    parts = {thought.id for thought in ordered if thought.kind == "part"}

    def counts(line: list[Thought]) -> bool:
        answers = line[-1].kind in ("answer", *steps_of(line))
        sound = any(map(is_verified, line)) or all(thought.score != 0 for thought in line)
        return answers and sound and parts.isdisjoint(thought.id for thought in line)

    def merit(line: list[Thought]) -> tuple[float, ...]:
        verdict, last = last_verdict(line), line[-1]
        reach = math.inf if last.kind == "answer" else len(line)
        failing = sum(run.failed or 0 for run in verdict.runs) if verdict else 0
        return verdict.progress if verdict else -1, -failing, reach, last.score or 0

    lines = list(filter(counts, map(lineage, filter(is_alive, ordered))))
    return max(lines, key=merit)[-1] if lines else None
