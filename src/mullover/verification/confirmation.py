"""Running `--confirm`, and noticing when it fails whatever the patch."""

import re
from collections import Counter

from mullover.core.errors import ConfigError
from mullover.core.text import headline
from mullover.verification.full_disk import FullDisk
from mullover.verification.launch import Launcher, SuiteRun

_PATIENCE = 3
"""One failure says little, since a patch that special-cases the tests leaves the old one too."""


class Confirmation:
    def __init__(self, launcher: Launcher, base: str, timeout: float, disk: FullDisk) -> None:
        self._launcher, self._base, self._timeout, self._disk = launcher, base, timeout, disk
        self._failures: dict[str, set[tuple[str, str]]] = {}
        self._seen: Counter[tuple[str, str]] = Counter()
        self._can_pass = False

    async def run(self, tree: str) -> tuple[SuiteRun, bool]:
        """Return the run, and whether it confirms the tree."""
        outcome = await self._launcher.run(tree, self._timeout)
        await self._disk.rule_out(outcome)
        confirms = outcome.succeeded and outcome.run.passed != 0
        self._can_pass |= confirms
        self._failures[tree] = set() if confirms else _failures(outcome)
        return outcome, confirms

    async def require_hope(self, tree: str) -> None:
        """Count a submission. Raise `ConfigError` once several have left an old failure alone."""
        self._seen.update(failures := self._failures.get(tree, set()))
        lasting = {test for test, text in failures if self._seen[test, text] >= _PATIENCE}
        if self._can_pass or not lasting:
            return
        if self._base not in self._failures:
            await self.run(self._base)
        if old := lasting & {test for test, _ in self._failures[self._base]}:
            raise ConfigError(
                f"Patches pass the check, and only --confirm fails: {_PATIENCE} times in the same "
                f"way, and {headline(min(old), 200) or 'it'} fails without a patch too. If that "
                "has nothing to do with this bug, narrow --confirm. If it has, resume the run. "
                "The best patch is kept."
            )


def _failures(outcome: SuiteRun) -> set[tuple[str, str]]:
    """Return each failing test with its report or, without tests, the end of the output."""
    tests = outcome.results.tests if outcome.results else {}
    reports = {test: tests[test].text for test in outcome.failing} or {"": outcome.tail}
    # A patch moves lines, and every run takes another time.
    noise = r"(?<=:)\d+|(?<=line )\d+|\d+\.\d+ ?m?s\b|\d\d:\d\d:\d\d"
    return {(test, re.sub(noise, "", text)) for test, text in reports.items()}
