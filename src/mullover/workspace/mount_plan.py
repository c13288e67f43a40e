"""The mounts and the environment of a sandboxed command."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from mullover.core.paths import is_dependency
from mullover.sandbox import Sandbox
from mullover.sandbox.base import Command, Mount
from mullover.sandbox.toolchains import Toolchains
from mullover.workspace.extras import Extras
from mullover.workspace.snapshot import Snapshot

_OFFLINE = {
    "UV_OFFLINE": "1",
    "PIP_NO_INDEX": "1",
    "npm_config_offline": "true",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
}
_HISTORY = Path("/run/mullover/history")
_REDIRECT = Path(__file__).with_name("redirect.py")


@dataclass(frozen=True)
class CommandPaths:
    """The folders made for one command."""

    top: Path
    tmp: Path = Path("/tmp")
    home: Path = Path("/run/mullover/home")
    io: Path = Path("/run/mullover/io")
    objects: Path = Path("/run/mullover/objects")

    def writable(self) -> tuple[Path, ...]:
        return self.tmp, self.home, self.io, self.top


class MountPlan:
    def __init__(
        self,
        snapshot: Snapshot,
        sandbox: Sandbox,
        extras: Extras,
        *,
        env: Mapping[str, str],
        mounts: Sequence[Path],
        hidden: Sequence[Path],
    ) -> None:
        self._snapshot, self._sandbox, self._extras, self._env = snapshot, sandbox, extras, env
        self._lock = Lock()
        self._toolchains = toolchains = Toolchains([snapshot.root, *hidden])
        toolchains.add_from_environment()
        toolchains.add_search_path(env.get("PATH", ""))
        for path in mounts:
            toolchains.add(path)
        # If the user's cwd goes through a symlink, editable installs may use that path too.
        shell_cwd = os.environ.get("PWD", "/")
        if Path(os.path.realpath(shell_cwd)).is_relative_to(snapshot.root):
            toolchains.add(Path(shell_cwd))
        for name in extras.venvs:
            toolchains.add_base_of(snapshot.root / name)
        for name in snapshot.extras:
            if (link := snapshot.root / name).is_symlink() and is_dependency(link):
                toolchains.add(link)

    def in_sandbox(self, host: CommandPaths) -> CommandPaths:
        """Return the paths at which these host folders appear inside the sandbox."""
        return CommandPaths(self._snapshot.root) if self._sandbox.can_mount else host

    def object_mounts(self, folders: Sequence[Path]) -> list[Mount]:
        """Show the user's git objects read-only. The worktree may cover their own path."""
        mounts = []
        for number, path in enumerate(folders):
            is_covered = self._sandbox.can_mount and path.is_relative_to(self._snapshot.root)
            mounts.append(Mount("read", path, _HISTORY / str(number) if is_covered else path))
        return mounts

    def command(
        self, command: str, host: CommandPaths, stage: Path, more: Sequence[Mount] = ()
    ) -> Command:
        inside, root = self.in_sandbox(host), self._snapshot.root
        with self._lock:
            for python in _pythons_in(command):
                self._toolchains.add_program(python)
            mounts = [*self._toolchains.mounts(), *more]
        mounts.append(Mount("read", host.objects, inside.objects))
        for source, target in zip(host.writable(), inside.writable(), strict=True):
            mounts.append(Mount("write", source, target))
        for path in filter(Path.is_dir, map(root.joinpath, self._extras.shared)):
            mounts.append(Mount("overlay" if self._sandbox.can_overlay else "read", path, path))
        for name in self._extras.mounted:
            if (root / name).is_file() and not os.path.lexists(host.top / name):  # the tree wins
                mounts.append(Mount("read", root / name, root / name))
        for name, target in self._toolchains.home_links.items():
            (host.home / name).parent.mkdir(exist_ok=True)
            (host.home / name).symlink_to(target)

        env = self._environment(inside)
        if not self._sandbox.can_mount:
            command = self._redirected(command, host)
            env |= self._python_redirection(env, host)
        bash = shutil.which("bash", path=os.pathsep.join([os.defpath, env["PATH"]]))
        argv = [bash, "-o", "pipefail", "-c", command] if bash else ["/bin/sh", "-c", command]
        mounts.sort(key=lambda mount: len(mount.target.parts))
        return Command(argv, inside.top / self._snapshot.subfolder, env, mounts, stage)

    def _environment(self, inside: CommandPaths) -> dict[str, str]:
        kept = {n: v for n, v in os.environ.items() if n in ("LANG", "TZ") or n.startswith("LC_")}
        offline = {} if self._sandbox.allow_network else _OFFLINE
        given = {**kept, **self._toolchains.env, **offline, "UV_NO_SYNC": "1", **self._env}
        return {
            "HOME": str(inside.home),
            "TMPDIR": str(inside.tmp),
            **{name: self._redirected(value, inside) for name, value in given.items()},
            "MULLOVER_ROOT": str(inside.top),
            "MULLOVER_IO": str(inside.io),
        }

    def _redirected(self, text: str, inside: CommandPaths) -> str:
        """Replace the repository's original path with the worktree's."""
        original = rf"(?<![\w./-]){re.escape(str(self._snapshot.root))}(?![\w.-])"
        return re.sub(original, lambda _: str(inside.top), text)

    def _python_redirection(self, env: Mapping[str, str], host: CommandPaths) -> dict[str, str]:
        folder = host.home / ".mullover"
        folder.mkdir()
        settings = (str(self._snapshot.root), str(host.top), self._extras.shared)
        source = f"{_REDIRECT.read_text()}\n\nredirect(*{settings!a})\n"
        (folder / "sitecustomize.py").write_text(source)
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), env.get("PYTHONPATH")]))}


def _pythons_in(command: str) -> Iterator[Path]:
    """Programs of a Python installation that the command names in full.

    No other path in the command is mounted, since a model may have written it.
    """
    quoted = re.findall(r"""(?=["'](/[^"']+)["'])""", command)
    bare = re.findall(r"""(?<![\w./-])/[^\s'";&|()<>]+""", command)
    for program in map(Path, quoted + bare):
        prefix = program.parent.parent
        with suppress(OSError):
            if program.parent.name == "bin" and any(prefix.glob("lib/python3*/site-packages")):
                yield program
