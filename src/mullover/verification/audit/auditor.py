"""The audit's steps, cheapest first, under one time limit."""

import asyncio
import time
from collections.abc import Iterable
from typing import NamedTuple

from mullover.core.check import Audit
from mullover.verification.audit import hunks, side_by_side, special_cases, suppression
from mullover.verification.audit.hunks import Hunk
from mullover.verification.audit.subject import Subject

MAX_SECONDS = 120
_MAX_DOUBTS = 5


class Findings(NamedTuple):
    audit: Audit
    needless: list[Hunk]


async def audit(subject: Subject) -> Findings:
    began = time.monotonic()
    parts, needless = [await asyncio.to_thread(_read, subject)], list[Hunk]()
    step = "running old and new code side by side"
    try:
        async with asyncio.timeout(MAX_SECONDS):
            parts.append(await side_by_side.compare(subject))
            step = "reverting each hunk"
            needless, reverted = await hunks.needless(subject)
            parts.append(reverted)
    except TimeoutError:
        parts.append(Audit(untested=(f"The audit reached its {MAX_SECONDS} s while {step}.",)))
    notes = tuple(f"No test needs the change at {hunk}." for hunk in needless)
    parts.append(Audit(untested=notes, seconds=round(time.monotonic() - began, 2)))
    return Findings(merged(parts), needless)


def merged(parts: Iterable[Audit]) -> Audit:
    """Join audits. Of several doubts that say the same, the first stays."""
    parts = list(parts)
    doubts = {doubt.text: doubt for part in parts[::-1] for doubt in part.doubts[::-1]}
    return Audit(
        doubts=tuple(reversed(doubts.values()))[: 2 * _MAX_DOUBTS],
        tried=tuple(note for part in parts for note in part.tried),
        untested=tuple(note for part in parts for note in part.untested),
        seconds=sum(part.seconds for part in parts),
    )


def _read(subject: Subject) -> Audit:
    checker, _, baseline = subject.checks[0]
    doubts = checker.doubts(baseline, subject.tree)
    for change in subject.changes:
        doubts += [*special_cases.doubts(subject, change), *suppression.doubts(subject, change)]
    unread = [one.path for one in subject.changes if not (one.old.root and one.new.root)]
    return Audit(
        doubts=tuple(doubts[:_MAX_DOUBTS]),
        tried=("Read the diff for special cases, silenced errors and deletions.",)
        * (len(unread) < len(subject.changes)),
        untested=(f"No rule reads the changes to {', '.join(unread[:5])}.",) * bool(unread),
    )
