"""What a command may read outside its worktree: the system, and the toolchains on PATH."""

import os
import pwd
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mullover.core.paths import is_secret
from mullover.sandbox.base import Mount

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf"),
    *("/sys/devices/system/cpu", "/sys/fs/cgroup", "/nix/store"),
    *("/System/Library", "/Library/Developer", "/Library/Frameworks", "/opt/homebrew"),
    "/Library/Preferences/com.apple.dt.Xcode.plist",  # says that its licence was accepted
)
_SYSTEM_PROGRAMS = ("/usr/bin", "/usr/sbin")
# What `xcode-select` sets, and the bundle that macOS takes if that is not set.
_XCODE = ("/var/db/xcode_select_link", "/var/select/developer_dir", "/Applications/Xcode.app")
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH")
_INSTALLATIONS = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "GOMODCACHE", "RUSTUP_HOME"),
    *("PYENV_ROOT", "RBENV_ROOT", "ASDF_DATA_DIR", "MISE_DATA_DIR", "VOLTA_HOME", "GEM_HOME"),
)
_VERSIONS = ("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN")


class Toolchains:
    """Collects readable paths. Nothing at or below a `hidden` path is ever among them."""

    def __init__(self, hidden: Iterable[Path]) -> None:
        self.env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        """The variables that locate the toolchains under a different HOME."""
        self.home_links: dict[str, Path] = {}
        """What to link into that HOME."""
        self._hidden = [path.resolve() for path in hidden]
        self._paths: set[Path] = set()
        self._programs: set[Path] = set()
        self._folders: set[Path] = set()
        self._homes = {Path.home().resolve()}
        with suppress(KeyError):
            self._homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir).resolve())
        for path in _SYSTEM:
            self.add(Path(path))
        self._add_xcode()

    def add(self, path: Path) -> None:
        """Make a path readable, with every link on the way to it."""
        self._paths.update(_link_chain(path))

    def add_from_environment(self) -> None:
        """Add the toolchains that the caller's environment refers to."""
        self.env["PATH"] = os.pathsep.join(os.get_exec_path())
        for name in (*_SEARCH_PATHS, *_INSTALLATIONS, *_VERSIONS):
            if value := os.environ.get(name):
                self.env[name] = value
        self.add_search_path(self.env["PATH"])
        for name in (*_SEARCH_PATHS, *_INSTALLATIONS):
            for folder in _absolute(self.env.get(name, "")):
                self._add_unless_personal(folder)
        if "GOMODCACHE" not in self.env and (modules := Path.home() / "go/pkg/mod").is_dir():
            self.env["GOMODCACHE"] = str(modules)
            self.add(modules)

    def add_search_path(self, search_path: str) -> None:
        for folder in dict.fromkeys(_absolute(search_path)):
            self._add_folder_of_programs(folder)
            is_readable = Path(os.path.realpath(folder)) in self._paths
            with suppress(OSError):
                for program in _programs_in(folder, is_readable=is_readable):
                    self.add_program(program)

    def add_program(self, program: Path) -> None:
        """Add a program, the installation that it belongs to, and its interpreter."""
        if program in self._programs or not os.access(program, os.X_OK) or not program.is_file():
            return
        self._programs.add(program)
        self.add(program)
        real = program.resolve()
        for folder in (program.parent, real.parent):
            if folder.name == "bin":
                self._add_folder_of_programs(folder)
        if "node_modules" in real.parts:
            self.add(Path(*real.parts[: real.parts.index("node_modules") + 1]))
        with suppress(OSError), real.open("rb") as file:
            # The second form is pip's, for an interpreter whose path is long or has spaces.
            start = rb"""#!/bin/sh\n'''exec' ["']?(/.+?)["']? "\$0"|#! *(/\S+)"""
            if shebang := re.match(start, file.read(512)):
                self.add_program(Path(os.fsdecode(shebang[1] or shebang[2])))

    def _add_folder_of_programs(self, folder: Path) -> None:
        if folder in self._folders or not os.path.isdir(folder):  # noqa: PTH112 (never raises)
            return
        self._folders.add(folder)
        self._add_unless_personal(folder)
        prefix = folder.parent
        if prefix.name == ".cargo":
            self._add_rust(prefix)
        elif prefix.name == ".local":
            self.env["PYTHONUSERBASE"] = str(prefix)
            for packages in prefix.glob("lib/python*"):
                self.add(packages)
        elif folder.name == "shims" or (folder.name == "bin" and _is_installation(prefix)):
            self._add_unless_personal(prefix)
            with suppress(OSError):
                self._hidden += [p.resolve() for p in prefix.iterdir() if is_secret(p.name)]
            self.add_base_of(prefix)

    def add_base_of(self, venv: Path) -> None:
        """Add the Python that a virtual environment was made from."""
        with suppress(OSError):
            settings = os.fsdecode((venv / "pyvenv.cfg").read_bytes())
            if base := re.search(r"^home *= *(/.*?)\s*$", settings, re.MULTILINE):
                self._add_folder_of_programs(Path(base[1]))
            self.add_program(venv / "bin/python")

    def _add_xcode(self) -> None:
        """Add the bundle from which macOS's git, make and python3 load."""
        if chosen := _absolute(os.environ.get("DEVELOPER_DIR", "")):
            self.env["DEVELOPER_DIR"] = str(chosen[0])
        for developer in (*chosen, *map(Path, _XCODE)):
            self._add_unless_personal(developer)
            real = Path(os.path.realpath(developer))
            # The tools use frameworks that lie beside Contents/Developer.
            if real.parts[-2:] == ("Contents", "Developer"):
                self._add_unless_personal(real.parents[1])

    def _add_rust(self, cargo: Path) -> None:
        # Not all of .cargo, which holds the token for publishing.
        for name in ("registry", "git"):
            if (cargo / name).is_dir():
                self.add(cargo / name)
                self.home_links[f".cargo/{name}"] = cargo / name
        if (rustup := cargo.with_name(".rustup")).is_dir():
            self.add(Path(self.env.setdefault("RUSTUP_HOME", str(rustup))))

    def _add_unless_personal(self, folder: Path) -> None:
        personal = [Path(tempfile.gettempdir()).resolve()]
        personal += [home / inner for home in self._homes for inner in (".config", ".local/share")]
        if not any(path.is_relative_to(os.path.realpath(folder)) for path in personal):
            self.add(folder)

    def mounts(self) -> list[Mount]:
        outermost = (path for path in self._paths if self._paths.isdisjoint(path.parents))
        return [Mount.read(part) for path in sorted(outermost) for part in self._visible(path)]

    def _visible(self, path: Path) -> Iterator[Path]:
        """The path itself or, if something hidden lies inside it, all its other contents."""
        if any(path.is_relative_to(hidden) for hidden in self._hidden):
            return
        if not any(hidden.is_relative_to(path) for hidden in self._hidden):
            yield path
            return
        with suppress(OSError):
            for child in path.iterdir():
                yield from self._visible(child)


def _programs_in(folder: Path, *, is_readable: bool) -> Iterator[Path]:
    """List a folder's entries, but for the thousands of system programs that need nothing added."""
    is_system = os.path.realpath(folder) in _SYSTEM_PROGRAMS
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_system:
                skipped = not entry.is_symlink() or _stays_in_usr(entry.path)
            elif is_readable and entry.is_symlink():
                target = os.readlink(entry)  # noqa: PTH115 (a Path for each is slow)
                skipped = target.rpartition("/")[0] in _SYSTEM_PROGRAMS and _stays_in_usr(target)
            else:
                skipped = False
            if not skipped:
                yield Path(entry)


def _stays_in_usr(program: str) -> bool:
    is_link = os.path.islink(program)  # noqa: PTH114 (a Path for each is slow)
    return not is_link or os.path.realpath(program).startswith("/usr/")


def _is_installation(prefix: Path) -> bool:
    return any(os.path.lexists(prefix / mark) for mark in ("lib", "libexec", "pyvenv.cfg"))


def _absolute(search_path: str) -> list[Path]:
    return [Path(entry) for entry in search_path.split(os.pathsep) if entry.startswith("/")]


def _link_chain(path: Path) -> list[Path]:
    """Return each link on the way to a path, then its target; or nothing if it does not exist."""
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        return []
    links, here, ahead = [], Path("/"), list(path.parts)
    while ahead:
        part = ahead.pop(0)
        here = here.parent if part == ".." else here / part
        if here.is_symlink():
            links.append(here)
            here, ahead = here.parent, [*here.readlink().parts, *ahead]
    return [*links, here]
