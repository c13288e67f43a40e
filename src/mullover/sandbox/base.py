"""The interface of a sandbox tier."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, NotRequired, TypedDict


class Mount(NamedTuple):
    kind: Literal["read", "write", "overlay", "link"]
    """Writes to an overlay are discarded. For a link, `source` is the link's content."""
    source: Path
    target: Path

    @classmethod
    def read(cls, path: Path) -> "Mount":
        return cls("link", path.readlink(), path) if path.is_symlink() else cls("read", path, path)


@dataclass(frozen=True)
class Command:
    """A command, with its environment and mounts."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    mounts: Sequence[Mount]
    """Outer ones first. Source and target differ only where the sandbox `can_mount`."""
    stage: Path
    """An empty folder for the sandbox's own use."""


class Launch(TypedDict):
    """How the supervisor starts a command. It holds built-in types only, for `marshal`."""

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
    """Whether it has namespaces, to mount a folder at another path and have a private network."""
    can_overlay: bool = False

    @property
    def own_loopback(self) -> bool:
        return self.can_mount and not self.allow_network

    @property
    def warnings(self) -> tuple[str, ...]:
        """What this tier does not block here."""
        return ()

    @abstractmethod
    def launch(self, command: Command) -> Launch: ...


class Unconfined(Sandbox):
    tier = "none"

    @property
    def warnings(self) -> tuple[str, ...]:
        return ("No sandbox: code that a model wrote can reach all your files and the network.",)

    def launch(self, command: Command) -> Launch:
        return {"argv": list(command.argv)}
