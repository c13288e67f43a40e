"""Testing that a sandbox isolates, against temporary files and a loopback listener."""

import socket
import sys
import tempfile
from pathlib import Path
from threading import Event

from mullover.core.errors import SandboxError
from mullover.core.text import headline
from mullover.sandbox.base import Command, Mount, Sandbox
from mullover.sandbox.process import Limits, execute
from mullover.sandbox.toolchains import Toolchains

_SCRIPT = """
import _socket, sys
port, own_loopback, overlay = map(int, sys.argv[1:])
def attempt(what, action):
    try:
        action()
    except OSError:
        return
    print("it could", what)
open("made", "w").close()
open("../shown/file").close()
if overlay:
    open("layer/file", "r+").write("changed")
if own_loopback:
    server = _socket.socket()
    server.bind(("127.0.0.1", 0))
    server.listen()
    _socket.socket().connect(server.getsockname())
    server.close()
attempt("read a hidden file", lambda: open("../hidden/file"))
attempt("write a read-only file", lambda: open("../shown/file", "a"))
attempt("write outside", lambda: open("../hidden/new", "w"))
if port:
    attempt("reach the network", lambda: _socket.socket().connect(("127.0.0.1", port)))
print("isolated")
"""


def probe(sandbox: Sandbox, stop: Event) -> str | None:
    """Return the reason why this sandbox cannot be trusted, or None if it can."""
    try:
        with (
            tempfile.TemporaryDirectory(prefix="mullover-") as folder,
            socket.create_server(("127.0.0.1", 0)) as listener,
        ):
            top = Path(folder).resolve()
            port = 0 if sandbox.allow_network else listener.getsockname()[1]
            outcome = execute(sandbox, _probe_command(sandbox, top, port), Limits(seconds=30), stop)
            if (top / "shown/file").read_text():
                return "its probe failed: a write to an overlay lasted"
    except (SandboxError, OSError) as error:
        return str(error).removeprefix(f"The {sandbox.tier} sandbox did not start: ")
    printed = outcome.output.decode(errors="replace").strip()
    if printed == "isolated":
        return None
    lines = [line for line in printed.splitlines() if line.startswith("it could")]
    return f"its probe failed: {', '.join(lines) or headline(printed[-200:], 200) or 'no answer'}"


def _probe_command(sandbox: Sandbox, top: Path, port: int) -> Command:
    for name in ("work/layer", "shown", "hidden", "stage"):
        (top / name).mkdir(parents=True)
    for name in ("shown/file", "hidden/file"):
        (top / name).touch()
    python = Path(sys.executable).resolve()
    toolchains = Toolchains(hidden=[top])
    toolchains.add_program(python)
    mounts = [*toolchains.mounts(), Mount.read(top / "shown")]
    mounts.append(Mount("write", top / "work", top / "work"))
    if sandbox.can_overlay:
        mounts.append(Mount("overlay", top / "shown", top / "work/layer"))
    facts = (str(int(fact)) for fact in (port, sandbox.own_loopback, sandbox.can_overlay))
    argv = [str(python), "-IS", "-c", _SCRIPT, *facts]
    return Command(argv, top / "work", toolchains.env, mounts, top / "stage")
