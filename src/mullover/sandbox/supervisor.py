"""A program that runs one command, and leaves none of its processes behind.

It reads its orders as one line of JSON. When its standard input then closes, because mullover
wants a stop or has died, it ends the command. It stays outside the sandbox, and adopts every
orphan, so no `setsid` or double fork gets away. For a quick start it imports little.
"""

import ctypes
import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import Any, NoReturn

_GRACE = 0.3
_DIE_WITH_PARENT, _ADOPT_ORPHANS = 1, 36


def main() -> int:
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return 1
    orders = json.loads(line)
    _prctl(_ADOPT_ORPHANS, 1)
    signals, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))

    child = os.fork() or _become(orders)
    try:
        while signals in select.select([sys.stdin, signals], [], [])[0]:
            os.read(signals, 4096)
            if (status := _reap().get(child)) is not None:
                return status if status >= 0 else 128 - status
        _ask_to_end(child, wrapped=orders.get("wrapped", False))
        return 1
    finally:
        _kill_all(child)


def _become(orders: dict[str, Any]) -> NoReturn:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if "confine" in orders:
            __import__("confine").confine(**orders["confine"])
        _prctl(_DIE_WITH_PARENT, signal.SIGKILL)
        if not orders.get("wrapped"):
            os.chdir(orders["cwd"])
        os.execve(orders["argv"][0], orders["argv"], orders["env"])
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def _ask_to_end(child: int, *, wrapped: bool) -> None:
    """A moment for last words, such as the stack of a test that hangs."""
    if wrapped:
        _send(child, signal.SIGSTOP)  # else it would take the rest along as soon as the shell ends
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
    family = [os.getpid()]
    for pid in family:
        family += children.pop(pid, [])
    return set(family[1:])


def _send(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    sys.exit(main())
