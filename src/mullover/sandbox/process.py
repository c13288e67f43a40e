"""Running a command under the supervisor, within limits."""

import asyncio
import marshal
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Literal, NamedTuple, TypeVar

from mullover.core.errors import SandboxError
from mullover.core.text import headline
from mullover.sandbox.base import Command, Sandbox

Limit = Literal["time", "memory", "output"]
T = TypeVar("T")

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
# Printed first inside the sandbox, to distinguish a broken sandbox from a failing command.
_STARTED = "<started>"
_TICK = 0.1
_DRAIN_SECONDS = 5


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int = 8 * 1024**3
    """Resident bytes of all its processes, and never more than half of the machine's."""
    processes: int = 1024
    output: int = 32 * 1024**2


class ProcessResult(NamedTuple):
    exit_status: int | None
    output: bytes
    seconds: float
    limit: Limit | None


async def stoppable(work: Callable[[Event], T]) -> T:
    """Do `work` in a thread. If cancelled, set its event and wait until it has cleaned up."""
    stop = Event()
    future = asyncio.get_running_loop().run_in_executor(None, work, stop)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        stop.set()
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        raise


def execute(sandbox: Sandbox, command: Command, limits: Limits, stop: Event) -> ProcessResult:
    """Run a command until it exits, hits a limit or `stop` is set. Leave no process behind."""
    argv = ["/bin/sh", "-c", f'printf "{_STARTED}"; exec "$@"', "sh", *command.argv]
    launch = sandbox.launch(replace(command, argv=argv))
    spec = {**launch, "cwd": str(command.cwd), "env": dict(command.env)}
    began, output, limit = time.monotonic(), bytearray(), None
    with subprocess.Popen(
        [sys.executable, "-EsS", _SUPERVISOR],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd="/",
        env={n: v for n, v in os.environ.items() if n in ("LD_LIBRARY_PATH", "LANG", "LC_ALL")},
        start_new_session=True,
    ) as supervisor:
        assert supervisor.stdin is not None
        # By pipe, so that no value of the environment shows on a command line or the disk.
        with suppress(BrokenPipeError), supervisor.stdin as control:
            control.write(marshal.dumps(spec))
            control.flush()
            limit = _watch(supervisor, output, limits, stop)
        seconds = time.monotonic() - began
        deadline = time.monotonic() + _DRAIN_SECONDS
        while time.monotonic() < deadline and _read(supervisor, output, limits):
            pass

    startup_error, started, printed = bytes(output).partition(_STARTED.encode())
    if not started and not limit:
        cause = headline(startup_error.decode(errors="replace"), 300)
        raise SandboxError(f"The {sandbox.tier} sandbox did not start: {cause}")
    if len(output) > limits.output:
        limit = limit or "output"
    return ProcessResult(None if limit else supervisor.returncode, printed, seconds, limit)


def _watch(
    supervisor: subprocess.Popen[bytes], output: bytearray, limits: Limits, stop: Event
) -> Limit | None:
    began = sampled = time.monotonic()
    while _read(supervisor, output, limits) and supervisor.poll() is None:
        now = time.monotonic()
        if stop.is_set() or now - began > limits.seconds:
            return "time"
        if len(output) > limits.output:
            return "output"
        if now - sampled > _TICK:
            if _over_memory_limit(supervisor.pid, limits):
                return "memory"
            sampled = time.monotonic()
    return None


def _read(supervisor: subprocess.Popen[bytes], output: bytearray, limits: Limits) -> bool:
    """Read the output that arrives within a tick. Return False once no more can come."""
    assert supervisor.stdout is not None
    with selectors.DefaultSelector() as selector:
        selector.register(supervisor.stdout, selectors.EVENT_READ)
        if not selector.select(_TICK):
            return supervisor.poll() is None
    chunk = os.read(supervisor.stdout.fileno(), 1 << 16)
    if len(output) <= limits.output:
        output += chunk
    return bool(chunk)


def _over_memory_limit(pid: int, limits: Limits) -> bool:
    # Resident memory, since runtimes such as V8 reserve far more addresses than they ever touch.
    import psutil

    descendants, resident = [], 0
    with suppress(psutil.Error):
        descendants = psutil.Process(pid).children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            resident += process.memory_info().rss
    allowed = min(limits.memory, psutil.virtual_memory().total // 2)
    return resident > allowed or len(descendants) > limits.processes
