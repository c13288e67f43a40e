"""A run's metrics: quality, tokens, and the use of each action."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from mullover.core.budget import Usage
from mullover.core.thought import Thought


def metrics(thoughts: Sequence[Thought], path: Sequence[Thought], usage: Usage) -> dict[str, Any]:
    """Compute the metrics. Quality is the last score on the answer's path, by check or judge."""
    written = [thought for thought in thoughts if thought.model]
    chosen = {thought.id for thought in path}
    tokens = usage.input_tokens + usage.output_tokens
    quality = next((t.score for t in reversed(path) if t.score is not None), None)
    efficiency = round(1000 * quality / tokens, 4) if quality and tokens else None

    def group(members: list[Thought]) -> dict[str, Any]:
        scores = [thought.score for thought in members if thought.score is not None]
        return {
            "thoughts": len(members),
            "dropped": scores.count(0),
            "in_answer": sum(thought.id in chosen for thought in members),
            "mean_score": round(fmean(scores), 3) if scores else None,
        }

    actions = sorted({thought.action for thought in written if thought.action})
    return {
        "thoughts": len(written),
        "tokens": tokens,
        "quality": quality,
        "quality_per_1000_tokens": efficiency,
        "by_action": {name: group([t for t in written if t.action == name]) for name in actions},
        "structured": group([thought for thought in written if thought.action]),
        "free_form": group([thought for thought in written if not thought.action]),
    }
