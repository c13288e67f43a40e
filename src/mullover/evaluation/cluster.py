"""Running trials on a Ray cluster, with one worker a node. Only `--ray` imports this."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, redirect_stdout
from typing import Any

import ray

from mullover.core.errors import ConfigError, ProviderError
from mullover.core.text import headline
from mullover.evaluation.executor import TrialRunner
from mullover.evaluation.remote import RemoteWorker

_POLL_SECONDS = 2  # between checks for new nodes and dead workers
_MAX_IDLE = 300  # seconds without any worker


@asynccontextmanager
async def cluster(
    address: str, jobs: int, settings: Mapping[str, Any], note: Callable[[str], None]
) -> AsyncIterator["RayExecutor"]:
    # Ray logs to stdout, where the report goes.
    with redirect_stdout(sys.stderr), _connected(address):
        executor = RayExecutor(jobs, settings, note)
        try:
            yield executor
        finally:
            await executor.close()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    own: dict[str, Any] = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        options = own if address == "local" else {}
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:  # Ray has no specific exception for a wrong address
        raise ConfigError(
            f"--ray {address}: cannot reach that cluster ({headline(str(error), 160)}). "
            "Give its head's HOST:PORT, auto, or local to start one."
        ) from None
    signal.signal(signal.SIGTERM, on_sigterm)  # Ray's handler would exit without cleaning up
    try:
        yield
    finally:
        ray.shutdown()


class RayExecutor:
    def __init__(self, jobs: int, settings: Mapping[str, Any], note: Callable[[str], None]) -> None:
        self._jobs, self._settings, self._note = jobs, settings, note
        self._free: asyncio.Queue[TrialRunner] = asyncio.Queue()
        self._workers: dict[str, RemoteWorker] = {}
        self._watch = asyncio.create_task(self._maintain_workers())

    async def acquire(self) -> TrialRunner:
        while True:
            next_free = asyncio.create_task(self._free.get())
            try:
                await asyncio.wait([next_free, self._watch], return_when=asyncio.FIRST_COMPLETED)
            finally:
                next_free.cancel()
            if self._watch.done():
                self._watch.result()  # raises the error that ended it
            if isinstance(runner := next_free.result(), RemoteWorker) and not runner.is_lost:
                return runner

    def release(self, runner: TrialRunner) -> None:
        self._free.put_nowait(runner)

    async def close(self) -> None:
        self._watch.cancel()
        await asyncio.gather(self._watch, return_exceptions=True)
        await asyncio.gather(*(worker.close() for worker in self._workers.values()))

    async def _maintain_workers(self) -> None:
        idle_seconds = 0
        try:
            async with asyncio.TaskGroup() as starts:
                while idle_seconds < _MAX_IDLE:
                    for node in await asyncio.to_thread(ray.nodes):
                        known = self._workers.get(node["NodeID"])
                        needs_worker = not known or known.is_lost
                        if needs_worker and node["Alive"] and node["Resources"].get("CPU"):
                            worker = RemoteWorker(node, self._settings, self._note)
                            self._workers[node["NodeID"]] = worker
                            starts.create_task(self._add_worker(worker))
                    await asyncio.sleep(_POLL_SECONDS)
                    has_worker = any(w.is_ready and not w.is_lost for w in self._workers.values())
                    idle_seconds = 0 if has_worker else idle_seconds + _POLL_SECONDS
                raise ProviderError(
                    f"The Ray cluster has had no free CPU for {_MAX_IDLE} s. See `ray status`."
                )
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _add_worker(self, worker: RemoteWorker) -> None:
        if await worker.start():
            for _ in range(self._jobs):
                self.release(worker)
