"""Running a command on a git tree, in a sandboxed worktree."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from threading import Event, Lock

from platformdirs import user_data_path

from mullover.core.errors import ConfigError, SandboxError
from mullover.core.text import shorten, without_colour
from mullover.sandbox import Sandbox
from mullover.sandbox.base import Mount
from mullover.sandbox.process import Limit, Limits, execute, stoppable
from mullover.workspace.commits import Commits
from mullover.workspace.extras import plan_extras
from mullover.workspace.git_folders import GitFolders
from mullover.workspace.masking import Mask
from mullover.workspace.mount_plan import CommandPaths, MountPlan
from mullover.workspace.pool import WorktreePool
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import EMPTY_TREE, ObjectStore
from mullover.workspace.watcher import available_watches
from mullover.workspace.worktree import Worktree, remove

MAX_OUTPUT = 200_000
MAX_RETURNED_BYTES = 64 * 1024**2


@dataclass(frozen=True)
class CommandResult:
    exit_status: int | None
    """None if it was ended at a limit."""
    output: str
    """Standard output and error together, masked, and the same in every worktree and tier."""
    seconds: float
    limit: Limit | None
    outputs: dict[str, bytes]
    """The files that it left in `$MULLOVER_IO`, masked too."""


class Runner:
    limits = Limits(seconds=0)
    """The default limits. `run` sets the seconds from its `timeout`."""

    def __init__(
        self,
        store: ObjectStore,
        snapshot: Snapshot,
        sandbox: Sandbox,
        scratch: Path,
        *,
        env: Mapping[str, str] = {},
        mounts: Sequence[Path] = (),
    ) -> None:
        for path in mounts:
            if not path.exists():
                raise ConfigError(f"--mount {path}: there is no such file or folder.")
        self.store, self.snapshot, self.sandbox = store, snapshot, sandbox
        self._scratch = scratch.resolve()
        self._env, self._mounts = dict(env), [path.absolute() for path in mounts]
        self._pool = WorktreePool(sandbox)
        self._lock = Lock()
        self._folder: Path | None = None
        self._worktrees: dict[int, Worktree] = {}
        self._numbers_used: set[int] = set()
        self._names = count()

    async def run(
        self,
        tree: str,
        command: str,
        *,
        timeout: float,
        inputs: Mapping[str, bytes] = {},
        fresh: bool = False,
        history: bool = False,
        offline: bool = False,
    ) -> CommandResult:
        """Run a shell command in a worktree of `tree`, with `inputs` as files in `$MULLOVER_IO`.

        With `fresh`, build a new worktree instead of resetting a used one. With `history`, git
        sees the user's commits, and not just one of this tree. With `offline`, the command has no
        network even where others do.
        """
        sandbox = replace(self.sandbox, allow_network=False) if offline else self.sandbox
        async with self._pool.lease() as number:
            work = partial(
                self._run, sandbox, number, tree, command, timeout, inputs, fresh, history
            )
            try:
                return await stoppable(work)
            except OSError as error:
                raise SandboxError(
                    f"A copy of {self.snapshot.root} could not be made ready: {error}. "
                    f"Check the free space and permissions of {self._scratch}."
                ) from error

    @cached_property
    def mask(self) -> Mask:
        """What hides private text. All that `run` returns has been through it."""
        return Mask(self.store, self.snapshot, self._env, self._mounts)

    @cached_property
    def history_mask(self) -> Mask:
        """Like `mask`, and it also hides what private files held in earlier commits."""
        commits = Commits.open(self.store, self.snapshot.root, self.snapshot.head)
        return Mask(self.store, self.snapshot, self._env, self._mounts, commits)

    def close(self) -> None:
        """Remove the worktrees."""
        while self._worktrees:
            self._worktrees.popitem()[1].close()
        self._numbers_used.clear()
        if self._folder:
            remove(self._folder)
            self._folder = None

    def _open(self) -> None:
        """Set up what all worktrees share. This walks the ignored folders, so it is done lazily."""
        snapshot, sandbox = self.snapshot, self.sandbox
        folder = self._scratch / "copies"
        if folder.is_relative_to(snapshot.root) and not sandbox.can_mount:
            # Tools look for configuration in the folders above, and would find the original's.
            folder = Path(tempfile.mkdtemp(prefix="mullover-")).resolve()
        remove(folder)  # what a killed run left
        folder.mkdir(mode=0o700, parents=True)
        home = Path(os.environ.get("MULLOVER_HOME") or user_data_path("mullover"))
        hidden = [home, self._scratch, self.store.path, folder]
        inside = (path.parent.resolve() / path.name for path in self._mounts)
        named = [str(p.relative_to(snapshot.root)) for p in inside if snapshot.root in p.parents]
        self._extras = extras = plan_extras(snapshot, sandbox, named)
        self._plan = MountPlan(
            snapshot, sandbox, extras, env=self._env, mounts=self._mounts, hidden=hidden
        )
        self._git_folders = GitFolders(self.store, snapshot, folder / "history")
        # A worktree is watched completely or not at all, so only the first few may be.
        needed = len(self.store.changes(EMPTY_TREE, snapshot.tree))
        needed += len(extras.copied) + len(extras.folders) + len(extras.shared) + 1
        self._max_watched = available_watches() // needed
        self._folder = folder

    def _reset(self, number: int, tree: str, *, fresh: bool) -> Worktree:
        """Return a worktree at `tree`. If the reset fails, it is dropped and rebuilt next time."""
        assert self._folder
        with self._lock:
            worktree = self._worktrees.pop(number, None)
            self._numbers_used.add(number)
            discarded = worktree if worktree and fresh and not self._pass_on(worktree) else None
        if discarded:
            discarded.close()
        if not worktree or fresh:
            worktree = Worktree(
                self._folder / str(next(self._names)),
                self.store,
                self.snapshot,
                self._extras,
                mounted=self.sandbox.can_mount,
                watched=number < self._max_watched,
            )
        worktree.reset(tree)
        self._worktrees[number] = worktree
        if discarded:  # only now, as ext4 can be slow to make files after mass deletion
            remove(discarded.folder)
        return worktree

    def _pass_on(self, worktree: Worktree) -> bool:
        """Give a worktree to a number that has had none, which saves it from building one."""
        watched = range(min(self._pool.size, self._max_watched))
        if (number := min(set(watched) - self._numbers_used, default=None)) is None:
            return False
        self._numbers_used.add(number)
        self._worktrees[number] = worktree
        return True

    def _run(
        self,
        sandbox: Sandbox,
        number: int,
        tree: str,
        command: str,
        timeout: float,
        inputs: Mapping[str, bytes],
        fresh: bool,
        history: bool,
        stop: Event,
    ) -> CommandResult:
        with self._lock:
            if not self._folder:
                self._open()
            # Reading the history takes time, so it waits for a command that may show it.
            mask = self.history_mask if history and "git" in command else self.mask
        worktree = self._reset(number, tree, fresh=fresh)
        host, stage = self._prepare(worktree, inputs)
        try:
            borrowed = self._install_git(worktree, tree, host, history=history)
            sandboxed = self._plan.command(command, host, stage, borrowed)
            outcome = execute(sandbox, sandboxed, replace(self.limits, seconds=timeout), stop)
            usual = _with_usual_paths(self._plan.in_sandbox(host), self.snapshot.root)
            # Colour first, since an escape sequence can stand in the middle of a path or a value.
            plain = without_colour(outcome.output.decode(errors="replace"))
            # With a margin, so that the last cut falls in text that is masked already.
            output = shorten(usual(plain.encode()).decode(errors="replace"), 2 * MAX_OUTPUT)
            files = _outputs(host.io, inputs)
            return CommandResult(
                exit_status=outcome.exit_status,
                output=shorten(mask.text(output), MAX_OUTPUT),
                seconds=outcome.seconds,
                limit=outcome.limit,
                outputs={name: mask.file(name, usual(data)) for name, data in files.items()},
            )
        finally:
            remove(stage.parent)

    def _prepare(
        self, worktree: Worktree, inputs: Mapping[str, bytes]
    ) -> tuple[CommandPaths, Path]:
        private = worktree.folder / "run"
        remove(private)
        tmp, home, io, stage = folders = [private / n for n in ("tmp", "home", "io", "stage")]
        for folder in folders:
            folder.mkdir(parents=True)
        for name, content in inputs.items():
            (io / name).parent.mkdir(parents=True, exist_ok=True)
            (io / name).write_bytes(content)
        return CommandPaths(worktree.copy, tmp, home, io, self._git_folders.objects), stage

    def _install_git(
        self, worktree: Worktree, tree: str, host: CommandPaths, *, history: bool
    ) -> list[Mount]:
        """Write the worktree's `.git`, and return the mounts that it needs."""
        snapshot = self.snapshot
        commits = Commits.open(self.store, snapshot.root, snapshot.head) if history else None
        borrowed = self._plan.object_mounts(commits.objects if commits else ())
        objects = [self._plan.in_sandbox(host).objects, *(mount.target for mount in borrowed)]
        self._git_folders.install(worktree.copy / ".git", tree, worktree.index, objects, commits)
        return borrowed


def _outputs(io: Path, inputs: Mapping[str, bytes]) -> dict[str, bytes]:
    """Read the regular files that a command wrote, skipping those over the total size limit."""
    found, remaining = {}, MAX_RETURNED_BYTES
    for folder, _, names in os.walk(io):
        for path in map(Path(folder).joinpath, sorted(names)):
            name = path.relative_to(io).as_posix()
            with suppress(OSError):
                if name in inputs or path.is_symlink() or not path.is_file():
                    continue
                if (size := path.stat().st_size) <= remaining:
                    found[name], remaining = path.read_bytes(), remaining - size
    return found


def _with_usual_paths(inside: CommandPaths, root: Path) -> Callable[[bytes], bytes]:
    """Return a function that gives a worktree's paths the names that they have on every tier."""
    usual = CommandPaths(root)
    paths = {str(old): str(new) for old, new in zip(astuple(inside), astuple(usual), strict=True)}
    swaps = {
        os.fsencode(spell(old)): os.fsencode(spell(new))
        for spell in (lambda text: json.dumps(text)[1:-1], str)
        for old, new in paths.items()
        if old != new
    }
    if not swaps:
        return bytes
    pattern = re.compile(b"|".join(map(re.escape, sorted(swaps, key=len, reverse=True))))
    return partial(pattern.sub, lambda match: swaps[match[0]])
