"""Running a command on a tree, in a sandboxed copy."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from threading import Event, Lock

from platformdirs import user_data_path

from mullover.core.errors import ConfigError, SandboxError
from mullover.core.text import shorten, without_colour
from mullover.sandbox import Sandbox
from mullover.sandbox.process import Limit, Limits, execute, stoppable
from mullover.workspace.extras import plan_extras
from mullover.workspace.history import History
from mullover.workspace.mount_plan import MountPlan, Places
from mullover.workspace.pool import Pool
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import EMPTY_TREE, ObjectStore
from mullover.workspace.watcher import spare_watches
from mullover.workspace.worktree import Worktree, remove

MAX_OUTPUT = 200_000
MAX_RETURNED_BYTES = 64 * 1024**2
# To hide a value such as "1" or "true" would garble the output, and keep nothing secret.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class CommandResult:
    exit_status: int | None
    """None if it was ended at a limit."""
    output: str
    """Standard output and error together, the same in every slot and tier."""
    seconds: float
    limit: Limit | None
    outputs: dict[str, bytes]
    """The files that it left in `$MULLOVER_IO`."""


class Runner:
    limits = Limits(seconds=0)
    """Each run brings its own seconds."""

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
        self._pool = Pool(sandbox)
        self._lock = Lock()
        self._folder: Path | None = None
        self._slots: dict[int, Worktree] = {}
        self._names = count()

    async def run(
        self,
        tree: str,
        command: str,
        *,
        timeout: float,
        inputs: Mapping[str, bytes] = {},
        fresh: bool = False,
    ) -> CommandResult:
        """Run a shell command in a copy of `tree`, with `inputs` as files in `$MULLOVER_IO`.

        `fresh` builds the copy from nothing, and does not reset a used one.
        """
        async with self._pool.lease() as number:
            work = partial(self._run, number, tree, command, timeout, inputs, fresh)
            try:
                return await stoppable(work)
            except OSError as error:
                raise SandboxError(
                    f"A copy of {self.snapshot.root} could not be made ready: {error}. "
                    f"Check the free space and permissions of {self._scratch}."
                ) from error

    def close(self) -> None:
        """Remove the copies."""
        while self._slots:
            self._slots.popitem()[1].close()
        if self._folder:
            remove(self._folder)
            self._folder = None

    def _open(self) -> None:
        """Do once what all slots share. It walks the ignored folders, so not in `__init__`."""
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
        self._view = MountPlan(
            snapshot, sandbox, extras, env=self._env, mounts=self._mounts, hidden=hidden
        )
        self._history = History(self.store, snapshot, folder / "history")
        # Slots are watched whole or not at all, so the first ones get all that they need.
        needed = len(self.store.changes(EMPTY_TREE, snapshot.tree))
        needed += len(extras.copied) + len(extras.folders) + len(extras.shared) + 1
        self._watched_slots = spare_watches() // needed
        self._folder = folder

    def _reset(self, number: int, tree: str, *, fresh: bool) -> Worktree:
        """A slot is kept only once it is reset, so one that fails halfway is built anew."""
        assert self._folder
        old = slot = self._slots.pop(number, None)
        if not slot or fresh:
            if old:
                old.close()
            slot = Worktree(
                self._folder / str(next(self._names)),
                self.store,
                self.snapshot,
                self._extras,
                mounted=self.sandbox.can_mount,
                watched=number < self._watched_slots,
            )
        slot.reset(tree)
        self._slots[number] = slot
        if old and fresh:
            remove(old.folder)  # only now, as ext4 can be slow to make files after mass deletion
        return slot

    def _run(
        self,
        number: int,
        tree: str,
        command: str,
        timeout: float,
        inputs: Mapping[str, bytes],
        fresh: bool,
        stop: Event,
    ) -> CommandResult:
        with self._lock:
            if not self._folder:
                self._open()
        real, stage = self._prepare(self._reset(number, tree, fresh=fresh), tree, inputs)
        try:
            job = self._view.job(command, real, stage)
            outcome = execute(self.sandbox, job, replace(self.limits, seconds=timeout), stop)
            clean = _cleaner(self._view.seen(real), Places(self.snapshot.root), self._env)
            # Colour first, since an escape sequence can stand in the middle of a path or a value.
            plain = without_colour(outcome.output.decode(errors="replace"))
            return CommandResult(
                exit_status=outcome.exit_status,
                output=shorten(clean(plain.encode()).decode(errors="replace"), MAX_OUTPUT),
                seconds=outcome.seconds,
                limit=outcome.limit,
                outputs={name: clean(data) for name, data in _left_in(real.io, inputs).items()},
            )
        finally:
            remove(stage.parent)

    def _prepare(
        self, slot: Worktree, tree: str, inputs: Mapping[str, bytes]
    ) -> tuple[Places, Path]:
        private = slot.folder / "run"
        remove(private)
        tmp, home, io, stage = folders = [private / n for n in ("tmp", "home", "io", "stage")]
        for folder in folders:
            folder.mkdir(parents=True)
        for name, content in inputs.items():
            (io / name).parent.mkdir(parents=True, exist_ok=True)
            (io / name).write_bytes(content)
        real = Places(slot.copy, tmp, home, io, self._history.objects)
        objects = self._view.seen(real).objects
        self._history.install(slot.copy / ".git", tree, index=slot.index, objects=objects)
        return real, stage


def _left_in(io: Path, inputs: Mapping[str, bytes]) -> dict[str, bytes]:
    """The regular files, as many as fit whole."""
    found, room = {}, MAX_RETURNED_BYTES
    for folder, _, names in os.walk(io):
        for path in map(Path(folder).joinpath, sorted(names)):
            name = path.relative_to(io).as_posix()
            with suppress(OSError):
                if name in inputs or path.is_symlink() or not path.is_file():
                    continue
                if (size := path.stat().st_size) <= room:
                    found[name], room = path.read_bytes(), room - size
    return found


def _cleaner(seen: Places, usual: Places, env: Mapping[str, str]) -> Callable[[bytes], bytes]:
    """A function that puts the usual paths for a slot's, and hides the values of `--env`."""
    paths = {str(old): str(new) for old, new in zip(astuple(seen), astuple(usual), strict=True)}
    secrets = {
        value: f"${name}"
        for name, value in env.items()
        # A path in the repository is no secret, and tracebacks need it.
        if len(value) >= _SHORTEST_SECRET and not Path(value).is_relative_to(usual.top)
    }
    swaps = {
        os.fsencode(spell(old)): os.fsencode(spell(new))
        for spell in (lambda text: json.dumps(text)[1:-1], str)
        for old, new in (secrets | paths).items()
        if old != new
    }
    if not swaps:
        return bytes
    pattern = re.compile(b"|".join(map(re.escape, sorted(swaps, key=len, reverse=True))))
    return partial(pattern.sub, lambda match: swaps[match[0]])
