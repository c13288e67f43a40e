"""The sandbox-exec tier, for macOS. It has not run on a Mac: the launch probe decides."""

from collections.abc import Iterator
from dataclasses import dataclass
from shutil import which

from mullover.core.errors import SandboxError
from mullover.sandbox.base import Command, Launch, Sandbox

_PROFILE = """(version 1)
(deny default)
(import "system.sb")
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"""
_ACCESS = {"read": "file-read*", "write": "file-read* file-write*"}


@dataclass(frozen=True, kw_only=True)
class Seatbelt(Sandbox):
    tier = "sandbox-exec"
    program: str

    @classmethod
    def variants(cls, *, allow_network: bool) -> Iterator[Sandbox]:
        if not (program := which("sandbox-exec")):
            raise SandboxError("it exists only on macOS")
        yield cls(program=program, allow_network=allow_network)

    @property
    def warnings(self) -> tuple[str, ...]:
        return ("Under sandbox-exec, a process that detaches itself can outlive the check.",)

    def launch(self, command: Command) -> Launch:
        profile = _PROFILE + ("(allow network*)(system-network)" if self.allow_network else "")
        argv = [self.program]
        for number, (kind, source, _) in enumerate(command.mounts):
            if kind in _ACCESS:
                # As parameters, paths need no quoting.
                argv += ["-D", f"P{number}={source}"]
                profile += f'(allow {_ACCESS[kind]} (subpath (param "P{number}")))\n'
        return {"argv": [*argv, "-p", profile, *command.argv]}
