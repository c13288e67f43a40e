"""Hands on a Ray cluster: one worker a node. Only `--ray` imports this."""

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
from mullover.evaluation.executor import Hand
from mullover.evaluation.remote import Remote

_LOOK_EVERY = 2  # seconds, for nodes that have joined and workers that have died
_PATIENCE = 300  # seconds with no worker at all


@asynccontextmanager
async def cluster(
    address: str, jobs: int, settings: Mapping[str, Any], note: Callable[[str], None]
) -> AsyncIterator["Cluster"]:
    # Ray prints its news, which would spoil the report.
    with redirect_stdout(sys.stderr), _connected(address):
        executor = Cluster(jobs, settings, note)
        try:
            yield executor
        finally:
            await executor.dismiss()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    own: dict[str, Any] = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        options = own if address == "local" else {}
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:  # it has no one kind for an address that is wrong
        raise ConfigError(
            f"--ray {address}: cannot reach that cluster ({headline(str(error), 160)}). "
            "Give its head's HOST:PORT, auto, or local to start one."
        ) from None
    signal.signal(signal.SIGTERM, on_sigterm)  # Ray's would exit without winding up
    try:
        yield
    finally:
        ray.shutdown()


class Cluster:
    def __init__(self, jobs: int, settings: Mapping[str, Any], note: Callable[[str], None]) -> None:
        self._jobs, self._settings, self._note = jobs, settings, note
        self._free: asyncio.Queue[Hand] = asyncio.Queue()
        self._workers: dict[str, Remote] = {}
        self._watch = asyncio.create_task(self._keep_staffed())

    async def hire(self) -> Hand:
        while True:
            vacancy = asyncio.create_task(self._free.get())
            try:
                await asyncio.wait([vacancy, self._watch], return_when=asyncio.FIRST_COMPLETED)
            finally:
                vacancy.cancel()
            if self._watch.done():
                self._watch.result()  # raises what it gave up on
            if isinstance(hand := vacancy.result(), Remote) and not hand.is_lost:
                return hand

    def release(self, hand: Hand) -> None:
        self._free.put_nowait(hand)

    async def dismiss(self) -> None:
        self._watch.cancel()
        await asyncio.gather(self._watch, return_exceptions=True)
        await asyncio.gather(*(worker.dismiss() for worker in self._workers.values()))

    async def _keep_staffed(self) -> None:
        unmanned = 0
        try:
            async with asyncio.TaskGroup() as starts:
                while unmanned < _PATIENCE:
                    for node in await asyncio.to_thread(ray.nodes):
                        known = self._workers.get(node["NodeID"])
                        is_vacant = not known or known.is_lost
                        if is_vacant and node["Alive"] and node["Resources"].get("CPU"):
                            worker = Remote(node, self._settings, self._note)
                            self._workers[node["NodeID"]] = worker
                            starts.create_task(self._take_on(worker))
                    await asyncio.sleep(_LOOK_EVERY)
                    manned = any(w.is_ready and not w.is_lost for w in self._workers.values())
                    unmanned = 0 if manned else unmanned + _LOOK_EVERY
                raise ProviderError(
                    f"The Ray cluster has had no free CPU for {_PATIENCE} s. See `ray status`."
                )
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _take_on(self, worker: Remote) -> None:
        if await worker.start():
            for _ in range(self._jobs):
                self.release(worker)
