"""Running one call in a forked process: an exact copy of the test's objects, mocks and all."""

from __future__ import annotations

import errno
import faulthandler
import gc
import io
import random
import signal
import sys
from json import dumps, loads
from os import O_RDWR, O_WRONLY, _exit, close, closerange, fork, pipe, read, wait4, write
from typing import Any, Callable  # noqa: UP035

_MAX_DESCRIPTOR = 4096
_WAITING = 1.0  # seconds that a call may wait, on top of those that it may compute
_SIDE_EFFECTS = (
    *("socket.", "subprocess.", "shutil.", "tempfile.", "sqlite3.connect", "os.system", "os.exec"),
    *("os.fork", "os.posix_spawn", "os.kill", "os.remove", "os.rename", "os.rmdir", "os.mkdir"),
    *("os.truncate", "os.link", "os.symlink", "os.chmod", "os.chown"),
)


def forked(work: Callable[[], dict[str, Any]], seconds: float) -> dict[str, Any]:
    """Return what `work` returns, with the processor time that it took.

    Its `kind` is `hung` if it was stopped, and `skipped` if it needs what a fork cannot copy.
    """
    source, sink = pipe()
    child = fork()
    if not child:
        try:
            _isolate(sink, seconds)
            _finish(sink, work())
        finally:
            _exit(1)
    close(sink)
    data = b"".join(iter(lambda: read(source, 65536), b""))
    close(source)
    _, status, usage = wait4(child, 0)
    hung = status & 0x7F == signal.SIGPROF
    outcome = loads(data) if data else {"kind": "hung" if hung else "skipped"}
    return {**outcome, "seconds": usage.ru_utime + usage.ru_stime}


def uses_closed_file(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno == errno.EBADF


def _isolate(sink: int, seconds: float) -> None:
    def refuse_side_effects(event: str, arguments: tuple[Any, ...]) -> None:
        writes = event == "open" and arguments[2] & (O_WRONLY | O_RDWR)
        if writes or event.startswith(_SIDE_EFFECTS):
            _finish(sink, {"kind": "skipped"})

    gc.disable()  # A collection would touch every page, and so copy it.
    faulthandler.disable()
    sys.settrace(None)
    sys.dont_write_bytecode = True
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(), io.StringIO(), io.StringIO()
    # A fork shares open files and connections with the test, which must not notice the call.
    closerange(0, sink)
    closerange(sink + 1, _MAX_DESCRIPTOR)
    random.seed(0)
    for number, timer, limit in (
        (signal.SIGPROF, signal.ITIMER_PROF, seconds),
        (signal.SIGALRM, signal.ITIMER_REAL, 4 * seconds + _WAITING),
    ):
        signal.signal(number, signal.SIG_DFL)
        signal.setitimer(timer, limit)
    sys.addaudithook(refuse_side_effects)


def _finish(sink: int, outcome: dict[str, Any]) -> None:
    write(sink, dumps(outcome).encode())
    _exit(0)
