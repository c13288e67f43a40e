"""Starting and stopping the llama.cpp server."""

import asyncio
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mullover.core.text import headline, without_colour

_HOST = "127.0.0.1"
# The server notices a cancelled request only between batches.
_BATCH_TOKENS = 256


class ServerProcess:
    """A server on a loopback port, which ends with `stop` or with this process."""

    def __init__(
        self,
        binary: Path | None,
        weights: Path,
        *,
        slots: int,
        context: int,
        more_flags: Mapping[str, object] | None = None,
    ) -> None:
        port = _free_port()
        self.url = f"http://{_HOST}:{port}"
        self.key = secrets.token_hex(24)
        self.folder = Path(tempfile.mkdtemp(prefix="mullover-llama-"))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        flags = {
            "--model": weights,
            "--host": _HOST,
            "--port": port,
            "--slot-save-path": self.folder,
            "--ctx-size": slots * context,
            "--parallel": slots,
            "--batch-size": _BATCH_TOKENS,
            "--cache-ram": 0,  # The server's own cache would move prompts between slots.
            **(more_flags or {}),
        }
        server = [str(binary)] if binary else _script("embedded.py")
        arguments = [str(word) for flag in flags.items() for word in flag]
        self._watchdog = subprocess.Popen(
            [*_script("watchdog.py"), str(self.folder), *server, *arguments],
            env=_environment(self.key),
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            # mullover handles Ctrl-C, and the run may still need the model as it stops.
            start_new_session=True,
        )

    @property
    def running(self) -> bool:
        return self._watchdog.poll() is None

    def last_error(self) -> str:
        """The first error in the end of its log, or else the last line."""
        log = self._log.fileno()
        end = os.pread(log, 4000, max(os.fstat(log).st_size - 4000, 0))
        lines = without_colour(end.decode(errors="replace")).strip().splitlines() or ["no output"]
        return headline(next((line for line in lines if "error" in line.lower()), lines[-1]), 300)

    async def stop(self) -> None:
        assert self._watchdog.stdin
        self._watchdog.stdin.close()
        self._log.close()
        if await asyncio.to_thread(self._watchdog.wait) < 0:
            # The watchdog itself was killed, so clean up here.
            with suppress(ProcessLookupError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            shutil.rmtree(self.folder, ignore_errors=True)


def _environment(key: str) -> dict[str, str]:
    return {
        # Threads that spin while they wait are many times slower when checks share the cores.
        "OMP_WAIT_POLICY": "PASSIVE",
        **{name: value for name, value in os.environ.items() if not name.startswith("LLAMA_ARG_")},
        "LLAMA_API_KEY": key,  # Not a flag, since anyone can read a command line.
    }


def _script(name: str) -> list[str]:
    # Without -P, the modules beside the script would shadow installed ones.
    return [sys.executable, "-P", str(Path(__file__).with_name(name))]


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        return int(probe.getsockname()[1])
