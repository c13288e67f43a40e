"""The bubblewrap tier."""

from collections.abc import Iterator
from dataclasses import dataclass
from shutil import which

from mullover.core.errors import SandboxError
from mullover.sandbox.base import Command, Launch, Sandbox

_OPTIONS = {
    "read": ("--ro-bind",),
    "write": ("--bind",),
    "link": ("--symlink",),
    "overlay": ("--overlay-src", "--tmp-overlay"),
}


@dataclass(frozen=True, kw_only=True)
class Bubblewrap(Sandbox):
    tier = "bubblewrap"
    program: str

    @classmethod
    def variants(cls, *, allow_network: bool) -> Iterator[Sandbox]:
        if not (program := which("bwrap")):
            raise SandboxError("bwrap is not on PATH")
        for overlay in (True, False):
            yield cls(
                program=program, allow_network=allow_network, can_mount=True, can_overlay=overlay
            )

    def launch(self, command: Command) -> Launch:
        argv = [self.program, "--unshare-all", "--die-with-parent", "--new-session"]
        argv += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
        if self.allow_network:
            argv.append("--share-net")
        for kind, source, target in command.mounts:
            first, *second = _OPTIONS[kind]
            argv += [first, str(source), *second, str(target)]
        argv += ["--remount-ro", "/", "--chdir", str(command.cwd), "--", *command.argv]
        return {"argv": argv, "wrapped": True}
