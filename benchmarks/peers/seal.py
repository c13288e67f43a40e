"""Running a program of `sealed/` with only loopback, an empty environment and a fresh HOME."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from confinement import confined

import mullover

PEERS_PYTHON = Path(sys.prefix, "peers", "bin", "python")
_PROGRAMS = Path(__file__).resolve().with_name("sealed")


def require_peers() -> None:
    if not PEERS_PYTHON.exists():
        sys.exit("The peers are not installed. Run: make peers")


async def run_sealed(
    program: str,
    settings: dict[str, Any],
    *,
    python: Path = PEERS_PYTHON,
    folder: Path | None = None,
    reading: Sequence[Path] = (),
    pass_fds: Sequence[int] = (),
) -> Any:
    """What the program reports. It may write in its HOME and `folder`, and read `reading`."""
    source = Path(mullover.__file__).resolve().parent.parent
    with tempfile.TemporaryDirectory() as home:
        words = confined(Path(home), reading=[_PROGRAMS, source, *reading])
        words += ["--proc", "/proc"]
        if folder:
            words += ["--bind", str(folder), str(folder)]
        if python != PEERS_PYTHON:  # the mullover that is running, however it was installed
            words += ["--setenv", "PYTHONPATH", str(source)]
        process = await asyncio.create_subprocess_exec(
            *words,
            python,
            _PROGRAMS / program,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            pass_fds=pass_fds,
            cwd=home,
        )
        try:
            output, log = await process.communicate(json.dumps(settings).encode())
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
    if process.returncode:
        raise RuntimeError(f"{program} failed:\n{log.decode(errors='replace')[-3000:]}")
    return json.loads(output.splitlines()[-1])
