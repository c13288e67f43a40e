"""Reverting each hunk in turn, to find those that no test needs."""

import asyncio
import re
from collections.abc import Iterable
from typing import NamedTuple

from mullover.core.check import Audit
from mullover.core.text import count
from mullover.verification.audit.change import SourceChange
from mullover.verification.audit.subject import Subject
from mullover.verification.audit.syntax import Source
from mullover.verification.comparison import rejection
from mullover.verification.file_roles import is_named
from mullover.verification.launch import Launcher
from mullover.workspace import source
from mullover.workspace.syntax import without_comments

_MAX_REVERTED = 6
_GAP = 3  # unchanged lines that still join two changes into one hunk
_IMPORT = re.compile(r"\s*(import|from \S+ import|use|#include|require)\b|\s*$")
_DEBUGGING = re.compile(r"\s*((print|console\.(log|debug)|breakpoint|dbg!|[\w.]*set_trace)\(.*)?$")
_SCRATCH_FILES = ("*.orig", "*.rej", "*.bak", "*.tmp", "*.log", "*~", "scratch*", "tmp*", "debug_*")


class Hunk(NamedTuple):
    change: SourceChange
    old: slice
    new: slice

    @property
    def removed(self) -> list[str]:
        return self.change.old.lines[self.old]

    @property
    def added(self) -> list[str]:
        return self.change.new.lines[self.new]

    @property
    def is_inert(self) -> bool:
        """Whether it changes only imports, comments or layout, or a text file such as a README."""
        path, lines = self.change.path, (*self.removed, *self.added)
        old, new = (without_comments(path, "".join(side)) for side in (self.removed, self.added))
        is_prose = path.endswith((".md", ".rst", ".txt"))
        return is_prose or old == new or all(map(_IMPORT.match, lines))

    @property
    def is_debris(self) -> bool:
        is_scratch = not self.change.old.text and is_named(self.change.path, _SCRATCH_FILES)
        return is_scratch or (not self.removed and all(map(_DEBUGGING.match, self.added)))

    def __str__(self) -> str:
        return f"{self.change.path}:{self.new.start + 1}"


async def needless(subject: Subject) -> tuple[list[Hunk], Audit]:
    """Return the hunks without which every check still passes."""
    hunks = [hunk for change in subject.changes for hunk in _hunks(change) if not hunk.is_inert]
    if len(hunks) < 2 or not subject.failure:  # One hunk is needed, and a refactoring needs none.
        return [], Audit()
    hunks.sort(key=lambda hunk: not hunk.is_debris)
    tried, left = hunks[:_MAX_REVERTED], hunks[_MAX_REVERTED:]
    passed = await asyncio.gather(*(_passes(subject, without(subject, [one])) for one in tried))
    found = [hunk for hunk, passes in zip(tried, passed, strict=True) if passes]
    needed = f"Reverted {count(len(tried), 'hunk')} in turn: the tests need {passed.count(False)}."
    gaps = [f"No test needs the change at {hunk}." for hunk in found]
    if left:
        gaps.append(f"Did not revert {count(len(left), 'more hunk')}.")
    return found, Audit(tried=(needed,), untested=tuple(gaps))


def without(subject: Subject, hunks: Iterable[Hunk]) -> str:
    """Return the patched tree with these hunks reverted."""
    store, tree = subject.runner.store, subject.tree
    for hunk in sorted(hunks, key=lambda hunk: -hunk.new.start):
        path = hunk.change.path
        if not (hunk.change.old.text and hunk.change.new.text):
            tree = store.with_objects(tree, {path: store.node(subject.base, path)})
            continue
        lines = Source(path, source.decode(raw := store.read(tree, path) or b"")).lines
        lines[hunk.new] = hunk.removed
        tree = store.write(tree, {path: source.encode("".join(lines), raw)})
    return tree


def _hunks(change: SourceChange) -> list[Hunk]:
    hunks: list[Hunk] = []
    for hunk in (Hunk(change, *span) for span in change.spans):
        last = hunks[-1] if hunks else None
        if last and hunk.old.start - last.old.stop <= _GAP and hunk.is_debris == last.is_debris:
            old, new = slice(last.old.start, hunk.old.stop), slice(last.new.start, hunk.new.stop)
            hunks[-1] = Hunk(change, old, new)
        else:
            hunks.append(hunk)
    return hunks


async def _passes(subject: Subject, tree: str) -> bool:
    for _, spec, baseline in subject.checks:
        launcher = Launcher.of(subject.runner, spec)
        if baseline.failing_tests_timeout:
            alone = await launcher.run(tree, baseline.timeout, only=baseline.failing_tests)
            if rejection(baseline, alone, whole=False):
                return False
        if rejection(baseline, await launcher.run(tree, baseline.timeout, plugin=baseline.plugin)):
            return False
    return True
