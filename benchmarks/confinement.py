"""Commands that see only loopback, an empty environment and the folders that they are given."""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl")
_NOBODY = "65534"
_MEMORY = 2 * 1024**3  # some faults fill a list for ever


def confined(folder: Path, *, reading: Iterable[Path] = ()) -> list[str]:
    """The words to put before a command, which may then write only in `folder`."""
    installations = [Path(sys.prefix), Path(sys.base_prefix)]
    if node := shutil.which("node"):
        installations.append(Path(node).resolve().parent.parent)
    path = ":".join([*(str(place / "bin") for place in installations), "/usr/bin", "/bin"])
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv"]
    words += ["--cap-drop", "ALL", "--uid", _NOBODY, "--gid", _NOBODY]
    words += ["--dev", "/dev", "--tmpfs", "/tmp"]
    for place in map(str, (*_SYSTEM, *installations, *reading)):
        words += ["--ro-bind-try", place, place]
    for name, value in {"PATH": path, "HOME": str(folder), "LANG": "C.UTF-8"}.items():
        words += ["--setenv", name, value]
    return [*words, "--bind", str(folder), str(folder)]


def for_untrusted_code(folder: Path) -> list[str]:
    """The same, with a limit on memory."""
    return ["prlimit", f"--data={_MEMORY}", *confined(folder)]
