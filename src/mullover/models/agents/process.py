"""Launching an agent, and killing all its processes afterwards."""

import asyncio
import json
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from mullover.core.text import headline, without_colour


@dataclass(frozen=True)
class Transcript:
    status: int | None
    events: list[dict[str, Any]]
    """The lines of its output that are JSON objects."""
    stderr: str

    def of_type(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event.get("type") == kind]


async def launch(argv: Sequence[str], prompt: str, cwd: Path, env: Mapping[str, str]) -> Transcript:
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    # In its own session, since mullover handles Ctrl-C.
    process = await asyncio.create_subprocess_exec(
        *argv, cwd=cwd, env=env, start_new_session=True, **pipes
    )
    try:
        output, errors = await process.communicate(prompt.encode())
    finally:
        _kill_all(process)
        await process.wait()
    events = []
    for line in output.splitlines():
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                events.append(event)
    stderr_tail = without_colour(errors.decode(errors="replace"))[-300:]
    return Transcript(process.returncode, events, headline(stderr_tail, 300))


def _kill_all(process: asyncio.subprocess.Process) -> None:
    descendants = []  # its commands may have left its process group
    with suppress(psutil.Error):
        if process.returncode is None:
            descendants = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
