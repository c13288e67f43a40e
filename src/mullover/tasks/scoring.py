"""From a judge's reply to a score in [0, 1]."""

import re
from contextlib import suppress

from mullover.runtime import replies
from mullover.runtime.replies import Unreadable
from mullover.tasks.definition import Definition


def read_score(reply: str, task: Definition) -> float:
    """The verdict picks a band, and the rubric places the score within it."""
    with suppress(Unreadable):
        fields = replies.json_object(reply, ["verdict", "score"])
        reply = "\n".join(f"{key}: {value}" for key, value in fields.items() if key != "reason")
    try:
        verdict = replies.verdict(reply, task.verdicts)
    except Unreadable as no_verdict:
        with suppress(Unreadable):
            return replies.score(reply) / 10
        raise no_verdict
    bands = sorted(task.verdicts, key=task.verdicts.__getitem__)
    return (bands.index(verdict) + _rubric(reply, task.rubric)) / len(bands)


def _rubric(reply: str, rubric: dict[str, float]) -> float:
    """The weighted marks, in [0, 1]. A verdict that comes with none sits in its band's middle."""
    marks = {
        name: replies.score(reply, re.escape(name))
        for name in rubric
        if re.search(rf"{re.escape(name)}\W*[:=]\W*\d", reply, re.I)
    }
    if not marks:
        return 0.5
    weighted = sum(mark * rubric[name] for name, mark in marks.items())
    return min(1, weighted / (10 * sum(rubric[name] for name in marks)))
