"""Keeping a run that a full disk spoilt from becoming a verdict, which would be final."""

import re
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from mullover.core.errors import SandboxError
from mullover.verification.launch import SuiteRun
from mullover.workspace.store import ObjectStore

_MESSAGES = ("No space left on device", "ENOSPC", "Disk quota exceeded", "disk is full")
_SIMULATIONS = (*_MESSAGES, "/dev/full")
_FULL = re.compile("|".join(_MESSAGES))
_LEAST_FREE = 1024**2  # bytes


@dataclass(frozen=True)
class FullDisk:
    store: ObjectStore
    base: str

    async def rule_out(
        self, outcome: SuiteRun, tree: str, on_base: Callable[[], Awaitable[SuiteRun]] | None = None
    ) -> None:
        """Raise `SandboxError` if this run of `tree` may have failed for lack of space.

        The project or the patch may simulate a full disk. Then it counts only if the base, which
        had no such failure, has one now. `on_base` runs it.
        """
        if outcome.succeeded:
            return
        is_full = shutil.disk_usage(self.store.path).free < _LEAST_FREE
        if not is_full and _ran_out_of_space(outcome):
            simulated = any(self.store.grep(each, _SIMULATIONS) for each in {self.base, tree})
            is_full = not simulated or bool(on_base and _ran_out_of_space(await on_base()))
        if is_full:
            raise SandboxError(
                "The disk filled up while the check ran, so its result does not count. "
                f"Free some space for {self.store.path.parent}, and resume the run."
            )


def _ran_out_of_space(outcome: SuiteRun) -> bool:
    return mentions_full_disk(outcome.run.log, *outcome.failures.values())


def mentions_full_disk(*outputs: str) -> bool:
    return any(map(_FULL.search, outputs))
