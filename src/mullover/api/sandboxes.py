"""A run's sandbox, and the copies of its code that agents read."""

import asyncio
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from mullover.api.spec import SandboxConfig
from mullover.core.errors import SandboxError
from mullover.core.paths import is_secret
from mullover.runtime.runs import RunFolder, home
from mullover.sandbox import choose_sandbox
from mullover.workspace import monty
from mullover.workspace.runner import CommandResult, Runner
from mullover.workspace.secrets import without_secrets
from mullover.workspace.snapshot import Snapshot, capture
from mullover.workspace.store import LINK_MODE, ObjectStore


class SandboxManager:
    """Starts the sandbox when the first command has to run, and cleans up at the end."""

    def __init__(
        self,
        folder: RunFolder,
        snapshot: Snapshot | None,
        config: SandboxConfig,
        env: Mapping[str, str],
        warn: Callable[[str], None],
    ) -> None:
        self._folder, self._snapshot = folder, snapshot
        self._config, self._env, self._warn = config, env, warn
        self._lock = asyncio.Lock()
        self._runner: Runner | None = None
        self._copies: dict[str, Path] = {}
        self._cleanup = ExitStack()
        self.close = self._cleanup.close

    async def runner(self) -> Runner:
        async with self._lock:
            if not self._runner:
                config, store = self._config, self._folder.store()
                sandbox = await choose_sandbox(config.sandbox, allow_network=config.allow_network)
                for warning in sandbox.warnings:
                    self._warn(warning)
                snapshot = self._snapshot or capture(self._empty_folder(), store, home=home())
                scratch = self._folder.path / "scratch"
                runner = Runner(
                    store, snapshot, sandbox, scratch, env=self._env, mounts=config.mounts
                )
                self._cleanup.callback(runner.close)
                self._runner = runner
            return self._runner

    async def python(self, program: str, tree: str | None, seconds: float) -> CommandResult:
        """Run a program: on a repository with the caller's Python, and else with our own."""
        if self._config.sandbox == monty.TIER:
            return await monty.run(program, seconds)
        try:
            runner = await self.runner()
        except SandboxError:
            if self._config.sandbox != "auto" or not monty.is_installed():
                raise
            self._warn(monty.WARNING)
            return await monty.run(program, seconds)
        python = "python3" if tree and shutil.which("python3") else shlex.quote(sys.executable)
        # Its stderr is not part of its answer, and is shown only if it fails.
        command = (
            f'PYTHONPATH=".:$PYTHONPATH" {python} -X utf8 "$MULLOVER_IO/main.py" 2>"$TMPDIR/log"'
            ' || { status=$?; cat "$TMPDIR/log"; exit $status; }'
        )
        base = runner.snapshot.tree
        redacted = without_secrets(runner.store, base, tree or base)
        return await runner.run(
            redacted, command, timeout=seconds, inputs={"main.py": program.encode()}
        )

    async def copy_of(self, tree: str) -> Path:
        """Copy a tree for an agent to read, without secrets or links that may lead to one."""
        async with self._lock:
            if tree not in self._copies:
                folder = self._empty_folder()
                await asyncio.to_thread(_write_out, self._folder.store(), tree, folder)
                self._copies[tree] = folder
            return self._copies[tree]

    def _empty_folder(self) -> Path:
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mullover-")))


def _write_out(store: ObjectStore, tree: str, folder: Path) -> None:
    files = store.files(tree).items()
    plain = [path for path, entry in files if entry.mode != LINK_MODE and not is_secret(path)]
    for path, content in store.read_many(tree, plain).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
