"""The audit's steps, cheapest first, under one time limit."""

import asyncio
import time
from collections.abc import Sequence

from mullover.core.check import Audit, Doubt
from mullover.core.errors import MulloverError
from mullover.core.result import Failure
from mullover.core.text import count, some_of
from mullover.verification.audit import deletions, hunks, side_by_side, special_cases, suppression
from mullover.verification.audit.hunks import Hunk
from mullover.verification.audit.subject import Subject

MAX_SECONDS = 120
RULES = (special_cases.doubts, suppression.doubts, deletions.doubts)
_MAX_DOUBTS = 5
_READ = "Read the diff for special cases, silenced errors and deletions."


async def audit(subject: Subject) -> tuple[Audit, list[Hunk]]:
    """Return what the audit found, and the hunks that no test needs."""
    began, parts, needless = time.monotonic(), list[Audit](), list[Hunk]()
    step = "reading the diff"
    try:
        async with asyncio.timeout(MAX_SECONDS):
            parts.append(await asyncio.to_thread(_read, subject))
            step = "running old and new code side by side"
            parts.append(await side_by_side.compare(subject))
            step = "reverting each hunk"
            needless, reverted = await hunks.needless(subject)
            parts.append(reverted)
    except TimeoutError:
        parts.append(Audit(untested=(f"The audit reached its {MAX_SECONDS} s while {step}.",)))
    except MulloverError:
        raise
    except Exception as error:  # Odd code must not cost the user a patch that has passed.
        note = f"The audit stopped while {step}. {Failure.of(error).message}"
        parts.append(Audit(untested=(note,)))
    parts.append(Audit(seconds=round(time.monotonic() - began, 2)))
    return merged(parts), needless


def merged(parts: Sequence[Audit]) -> Audit:
    """Join audits. Of several doubts that say the same, the first stays."""
    doubts: dict[str, Doubt] = {}
    for doubt in (doubt for part in parts for doubt in part.doubts):
        doubts.setdefault(doubt.text, doubt)
    return Audit(
        doubts=tuple(doubts.values()),
        tried=tuple(dict.fromkeys(note for part in parts for note in part.tried)),
        untested=tuple(note for part in parts for note in part.untested),
        seconds=sum(part.seconds for part in parts),
    )


def _read(subject: Subject) -> Audit:
    checker, _, baseline = subject.checks[0]
    doubts = checker.doubts(baseline, subject.tree)
    for change in subject.changes:
        doubts += [doubt for rule in RULES for doubt in rule(subject, change)]
    gaps = []
    if unread := [change.path for change in subject.changes if not change.new.root]:
        gaps.append(f"No rule reads the changes to {some_of(unread)}.")
    if more := doubts[_MAX_DOUBTS:]:
        gaps.append(f"Reading the diff raised {count(len(more), 'more doubt')} than are listed.")
    return Audit(
        doubts=tuple(doubts[:_MAX_DOUBTS]),
        tried=(_READ,) if len(unread) < len(subject.changes) else (),
        untested=tuple(gaps),
    )
