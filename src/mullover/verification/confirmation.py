"""Running `--confirm`, and noticing when it fails whatever the patch."""

import re
from collections import Counter

from mullover.core.budget import Hopeless
from mullover.core.text import headline
from mullover.verification.full_disk import FullDisk
from mullover.verification.launch import Launcher, SuiteRun

_TRIES = 3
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
        await self._disk.rule_out(outcome, tree)
        confirms = outcome.succeeded and outcome.run.passed != 0
        self._can_pass |= confirms
        self._failures[tree] = set() if confirms else _failures(outcome)
        return outcome, confirms

    async def require_hope(self, tree: str) -> None:
        """Count a submission. Stop the run once several have failed just as the base does."""
        self._seen.update(failures := self._failures.get(tree, set()))
        lasting = {failure for failure in failures if self._seen[failure] >= _TRIES}
        if self._can_pass or not lasting:
            return
        if self._base not in self._failures:
            await self.run(self._base)
        if old := lasting & self._failures[self._base]:
            test = headline(min(old)[0], 200) or "it"
            raise Hopeless(
                f"Patches pass the check, and only --confirm fails: {test} failed {_TRIES} "
                "times just as it does without a patch, so the run stopped early. If that has "
                "nothing to do with this bug, narrow --confirm. If it has, the patches fit only "
                "the check's tests, and `mullover resume` goes on."
            )


def _failures(outcome: SuiteRun) -> set[tuple[str, str]]:
    """Return each failing test with its report or, without tests, the end of the output."""
    reports = outcome.failures or {"": outcome.tail}
    # A patch moves lines, and every run has other times and addresses.
    noise = r"(?<=:)\d+|(?<=line )\d+|\d+\.\d+ ?m?s\b|\d\d:\d\d:\d\d|0x[0-9a-f]{6,}"
    return {(test, re.sub(noise, "", text)) for test, text in reports.items()}
