"""A program that runs one command, and leaves none of its processes behind.

It reads a launch spec in `marshal` format. When its standard input then closes, because mullover
has stopped it or died, it kills the command. It runs outside the sandbox as a subreaper, so no
`setsid` or double fork escapes. Every command waits for it to start, so it does without `json`,
`pathlib` and `typing`.
"""

from __future__ import annotations

import ctypes
import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_GRACE = 0.3
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36


def main() -> int:
    try:
        spec = marshal.load(sys.stdin.buffer)
    except EOFError:
        return 1
    _prctl(_SET_CHILD_SUBREAPER, 1)
    signals, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))

    child = os.fork() or _exec(spec)
    try:
        while signals in select.select([sys.stdin, signals], [], [])[0]:
            os.read(signals, 4096)
            if (status := _reap().get(child)) is not None:
                return status if status >= 0 else 128 - status
        _terminate(child, wrapped=spec.get("wrapped", False))
        return 1
    finally:
        _kill_all(child)


def _exec(spec: dict[str, Any]) -> NoReturn:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if "confine" in spec:
            __import__("confine").confine(**spec["confine"])
        _prctl(_SET_PDEATHSIG, signal.SIGKILL)
        if not spec.get("wrapped"):
            os.chdir(spec["cwd"])
        os.execve(spec["argv"][0], spec["argv"], spec["env"])
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def _terminate(child: int, *, wrapped: bool) -> None:
    """Send SIGTERM and wait briefly for final output, such as the stack of a test that hangs."""
    if wrapped:
        _send(child, signal.SIGSTOP)  # or the wrapper would kill the rest when the shell exits
    spared = {child} if wrapped else set()
    for pid in _descendants(child) - spared:
        _send(pid, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE
    while time.monotonic() < deadline and _descendants(child) - spared:
        time.sleep(0.02)
        _reap()


def _kill_all(child: int) -> None:
    if sys.platform != "linux":
        _send(-child, signal.SIGKILL)
        return
    with suppress(ChildProcessError):  # no child is left, and so no descendant
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in _descendants(child):
                    _send(pid, signal.SIGKILL)
                os.wait()


def _reap() -> dict[int, int]:
    ended = {}
    with suppress(ChildProcessError):
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    return ended


def _descendants(child: int) -> set[int]:
    if sys.platform != "linux":
        return {-child}  # its process group is all that can be found
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    descendants = [os.getpid()]
    for pid in descendants:
        descendants += children.pop(pid, [])
    return set(descendants[1:])


def _send(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    sys.exit(main())
