"""What every tier is asked to do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, NotRequired, TypedDict


class Mount(NamedTuple):
    kind: Literal["read", "write", "overlay", "link"]
    """An overlay takes writes and throws them away. For a link, `source` is its text."""
    source: Path
    target: Path

    @classmethod
    def read(cls, path: Path) -> "Mount":
        return cls("link", path.readlink(), path) if path.is_symlink() else cls("read", path, path)


@dataclass(frozen=True)
class Command:
    """A command, and all that it may see."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    mounts: Sequence[Mount]
    """Outer ones first. Source and target differ only where the sandbox `can_mount`."""
    stage: Path
    """An empty folder for the sandbox's own use."""


class Launch(TypedDict):
    """How the supervisor starts a job."""

    argv: list[str]
    confine: NotRequired[dict[str, Any]]
    """Arguments for `confine.confine`."""
    wrapped: NotRequired[bool]
    """The first process is a wrapper, and the command dies at once when it does."""


@dataclass(frozen=True, kw_only=True)
class Sandbox(ABC):
    tier: ClassVar[str]
    allow_network: bool = False
    can_mount: bool = False
    """It has namespaces: a folder can appear at another path, and the network can be private."""
    can_overlay: bool = False

    @property
    def own_loopback(self) -> bool:
        return self.can_mount and not self.allow_network

    @property
    def warnings(self) -> tuple[str, ...]:
        """What this tier does not block here."""
        return ()

    @abstractmethod
    def launch(self, job: Command) -> Launch: ...


class Unconfined(Sandbox):
    tier = "none"

    @property
    def warnings(self) -> tuple[str, ...]:
        return ("No sandbox: code that a model wrote can reach all your files and the network.",)

    def launch(self, job: Command) -> Launch:
        return {"argv": list(job.argv)}
