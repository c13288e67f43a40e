"""Putting the sandbox together."""

import asyncio
from collections.abc import Callable, Mapping

from mullover.api.plan import Enclosure
from mullover.runtime.runs import RunFolder
from mullover.workspace.runner import Runner
from mullover.workspace.sandbox import choose_sandbox
from mullover.workspace.snapshot import Snapshot


class Workshop:
    """The sandbox and its copies, set up when the first command has to run."""

    def __init__(
        self,
        folder: RunFolder,
        snapshot: Snapshot,
        enclosure: Enclosure,
        env: Mapping[str, str],
        warn: Callable[[str], None],
    ) -> None:
        self.store = folder.store()
        self._scratch = folder.path / "scratch"
        self._snapshot, self._enclosure, self._env, self._warn = snapshot, enclosure, env, warn
        self._lock = asyncio.Lock()
        self._runner: Runner | None = None

    async def runner(self) -> Runner:
        async with self._lock:
            if not self._runner:
                wanted = self._enclosure
                sandbox = await choose_sandbox(wanted.sandbox, allow_network=wanted.allow_network)
                for warning in sandbox.warnings:
                    self._warn(warning)
                self._runner = Runner(
                    self.store,
                    self._snapshot,
                    sandbox,
                    self._scratch,
                    env=self._env,
                    mounts=wanted.mounts,
                )
            return self._runner

    def close(self) -> None:
        if self._runner:
            self._runner.close()
