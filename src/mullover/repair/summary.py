"""What failed attempts learnt, put together by code so that it costs no call."""

from collections.abc import Sequence
from typing import NamedTuple

from mullover.context.job import Job
from mullover.context.selection import doubts_of
from mullover.core.text import headline, shorten
from mullover.core.thought import Thought, verdict_of
from mullover.localization.failure import crux
from mullover.repair import patches
from mullover.repair.reproducer import ReproductionTest
from mullover.tasks.templates import prompts_beside

_MOST_PATCHES = 6
_DIFF, _FAILURE, _TEST = 500, 250, 1500  # characters
_prompt = prompts_beside(__file__)


class Lesson(NamedTuple):
    failed_patches: Sequence[Thought]
    gave_up: Thought | None


def of(job: Job, lessons: Sequence[Lesson], test: ReproductionTest | None) -> str:
    distinct = {patch.snapshot: patch for lesson in lessons for patch in lesson.failed_patches}
    base = test.tree if test else job.failure.tree
    tried = [
        {
            "diff": shorten(patches.changed_lines(job, base, patch), _DIFF),
            "reason": "it passes, but an audit doubts it" if doubts_of(patch) else verdict.reason,
            "failure": " ".join(doubt.text for doubt in doubts_of(patch)[:2])
            or crux(verdict.feedback, _FAILURE),
        }
        for patch in list(distinct.values())[-_MOST_PATCHES:]
        if (verdict := verdict_of(patch))
    ]
    reasons = [headline(lesson.gave_up.text, 600) for lesson in lessons if lesson.gave_up]
    content = test and shorten(job.code.text(test.tree, test.path), _TEST)
    return _prompt("summary", tried=tried, reasons=reasons, test=test, content=content).strip()
