"""Launching an agent, and killing all its processes afterwards."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil

from mullover.core.errors import ProviderError
from mullover.core.text import headline, without_colour

LONGEST_LINE = 1 << 26  # bytes


@dataclass(frozen=True)
class Transcript:
    status: int | None
    events: list[dict[str, Any]]
    """The lines of its output that are JSON objects."""
    stderr: str

    @classmethod
    def of(cls, status: int | None, events: list[dict[str, Any]], errors: bytes) -> Self:
        tail = without_colour(errors.decode(errors="replace"))[-300:]
        return cls(status, events, headline(tail, 300))

    def of_type(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event.get("type") == kind]


@asynccontextmanager
async def running(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str]
) -> AsyncIterator[asyncio.subprocess.Process]:
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    try:
        # In its own session, since mullover handles Ctrl-C.
        process = await asyncio.create_subprocess_exec(
            *argv, cwd=cwd, env=env, start_new_session=True, limit=LONGEST_LINE, **pipes
        )
    except OSError as error:
        raise ProviderError(f"{argv[0]} does not run: {error}. Reinstall it.") from None
    try:
        yield process
    finally:
        kill_all(process)
        await process.wait()


async def launch(argv: Sequence[str], prompt: str, cwd: Path, env: Mapping[str, str]) -> Transcript:
    async with running(argv, cwd, env) as process:
        output, errors = await process.communicate(prompt.encode())
    events = list(filter(None, map(as_event, output.splitlines())))
    return Transcript.of(process.returncode, events, errors)


def as_event(line: bytes) -> dict[str, Any] | None:
    with suppress(ValueError):
        if isinstance(event := json.loads(line), dict):
            return event
    return None


def kill_all(process: asyncio.subprocess.Process) -> None:
    descendants = []  # its commands may have left its process group
    with suppress(psutil.Error):
        if process.returncode is None:
            descendants = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
