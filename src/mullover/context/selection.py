"""Selecting the best answer so far, by verdicts first and scores second."""

import math
from collections.abc import Callable, Iterable, Sequence

from mullover.context.trajectory import steps_of
from mullover.core.check import Doubt, Verdict
from mullover.core.thought import PROBLEM_KINDS, Thought, id_order, verdict_of


def last_verdict(lineage: Sequence[Thought]) -> Verdict | None:
    """Return the verdict on the answer or the code that this lineage leaves. A change voids one."""
    unchanged = (thought for thought in lineage[::-1] if thought.snapshot == lineage[-1].snapshot)
    on_code = (v for v in map(verdict_of, unchanged) if v and v.answer is None)
    return answer_verdict(lineage[-1]) or next(on_code, None) if lineage else None


def answer_verdict(thought: Thought) -> Verdict | None:
    """Return the verdict on this very thought's text. A copy of it on another text is void."""
    verdict = verdict_of(thought)
    return verdict if verdict and verdict.answer == thought.text else None


def is_verified(thought: Thought) -> bool:
    return bool((verdict := verdict_of(thought)) and verdict.verified)


def doubts_of(thought: Thought) -> tuple[Doubt, ...]:
    verdict = verdict_of(thought)
    return verdict.doubts if verdict else ()


def least_doubted(first: Thought, *others: Thought | None) -> Thought:
    """Return a verified patch with the fewest doubts: the earliest, or `first` if there is none."""
    verified = [patch for patch in (first, *others) if patch and is_verified(patch)]
    return min(verified, key=lambda patch: len(doubts_of(patch)), default=first)


def is_alive(thought: Thought) -> bool:
    """Whether it is neither an unsolved problem, nor refuted, nor a patch that tampers."""
    return thought.kind not in PROBLEM_KINDS and thought.score != 0 and not _tampers(thought)


def _tampers(thought: Thought) -> bool:
    verdict = verdict_of(thought)
    return bool(verdict and verdict.answer is None and not (verdict.runs or verdict.verified))


def is_answer(thought: Thought) -> bool:
    """Whether it is alive, and is not a report on why there is no answer."""
    return is_alive(thought) and not thought.data.get("gave_up")


def best_so_far(
    thoughts: Iterable[Thought], lineage: Callable[[Thought], list[Thought]]
) -> Thought | None:
    """Return the thought with the best verdict; else the deepest, with the best score.

    Only answers and a task's steps count: no working note does, nor the answer to a mere part.
    """
    ordered = sorted(thoughts, key=lambda thought: id_order(thought.id))
    refused = {thought.snapshot for thought in ordered if _tampers(thought)} - {None}
    parts = {thought.id for thought in ordered if thought.kind == "part"}

    def counts(path: list[Thought]) -> bool:
        answers = path[-1].kind in ("answer", *steps_of(path))
        sound = any(map(is_verified, path)) or all(thought.score != 0 for thought in path)
        sound &= path[-1].snapshot not in refused or path[-1].snapshot == path[0].snapshot
        return answers and sound and parts.isdisjoint(thought.id for thought in path)

    def merit(path: list[Thought]) -> tuple[float, ...]:
        verdict, last = last_verdict(path), path[-1]
        depth = math.inf if last.kind == "answer" else len(path)
        failing = sum(run.failed or 0 for run in verdict.runs) if verdict else 0
        doubts = len(verdict.doubts) if verdict else 0
        return verdict.progress if verdict else -1, -doubts, -failing, depth, last.score or 0

    paths = list(filter(counts, map(lineage, filter(is_alive, ordered))))
    return max(paths, key=merit)[-1] if paths else None
