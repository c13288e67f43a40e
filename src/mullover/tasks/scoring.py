"""From a judge's reply to a score in [0, 1]."""

import re
from contextlib import suppress

from mullover.runtime import replies
from mullover.runtime.replies import ParseError
from mullover.tasks.definition import Definition

_VERDICT_SHARE = 0.7  # of the blend


def read_score(reply: str, task: Definition) -> float:
    reply = replies.ruling(reply, ["verdict", "score"])
    try:
        verdict = replies.verdict(reply, task.verdicts)
    except ParseError as no_verdict:
        with suppress(ParseError):
            return replies.score(reply) / 10
        raise no_verdict
    marks = {
        name: replies.score(reply, re.escape(name))
        for name in task.rubric
        if re.search(rf"{re.escape(name)}[^\w:=]*[:=]\W*\d", reply, re.I)
    }
    vetoed = [veto.verdict for veto in task.vetoes if marks.get(veto.criterion, 10) < veto.below]
    verdict = vetoed[0] if vetoed else verdict
    weights = sum(task.rubric[name] for name in marks)
    mark = sum(marks[name] * task.rubric[name] for name in marks) / weights if marks else None
    return min(1, (_blend if task.scoring == "blend" else _band)(task, verdict, mark))


def _band(task: Definition, verdict: str, mark: float | None) -> float:
    """Place the score in the verdict's band: by the mark or, without one, in the middle."""
    return (task.ladder.index(verdict) + (0.5 if mark is None else mark / 10)) / len(task.ladder)


def _blend(task: Definition, verdict: str, mark: float | None) -> float:
    weight, heaviest = task.verdicts[verdict], max(task.verdicts.values())
    if mark is None:
        return weight / heaviest

    def blend(weight: float, mark: float) -> float:
        return _VERDICT_SHARE * weight + (1 - _VERDICT_SHARE) * mark

    return blend(weight, mark) / blend(heaviest, 10)
