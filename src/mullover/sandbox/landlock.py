"""The Landlock tier, which needs nothing installed. `confine.py` implements it."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from mullover.core.errors import SandboxError
from mullover.sandbox.base import Command, Launch, Sandbox

_NO_RENAMES = (
    "Before Linux 5.19, landlock lets no check rename or link a file from one folder to another: "
    "that fails with 'Invalid cross-device link'. Install bubblewrap if yours needs to."
)


@dataclass(frozen=True, kw_only=True)
class Landlock(Sandbox):
    tier = "landlock"
    abi: int

    @classmethod
    def variants(cls, *, allow_network: bool) -> Iterator[Sandbox]:
        from mullover.sandbox.confine import landlock_abi

        if sys.platform != "linux" or (abi := landlock_abi()) < 1:
            raise SandboxError("it needs Linux 5.13 or later, with Landlock enabled")
        for mount, overlay in ((True, True), (True, False), (False, False)):
            yield cls(abi=abi, allow_network=allow_network, can_mount=mount, can_overlay=overlay)

    @property
    def warnings(self) -> tuple[str, ...]:
        gaps = ["list your processes" if self.abi >= 6 else "list and signal your processes"]
        if not self.can_mount:
            gaps += ["use UDP, Unix sockets and /dev/shm", "change the modes and times of files"]
            if self.abi < 3:
                gaps.append("truncate files")
        partial = (
            f"The landlock sandbox is partial: a check can still {'; '.join(gaps)}. "
            "bubblewrap blocks that too."
        )
        return (partial,) if self.abi >= 2 else (partial, _NO_RENAMES)

    def launch(self, command: Command) -> Launch:
        return {
            "argv": list(command.argv),
            "confine": {
                "mounts": [tuple(map(str, mount)) for mount in command.mounts],
                "stage": str(command.stage) if self.can_mount else None,
                "allow_network": self.allow_network,
            },
        }
