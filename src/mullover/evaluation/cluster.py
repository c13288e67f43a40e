"""Hands on a Ray cluster: one worker a node. Only `--ray` imports this."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from importlib.metadata import version
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mullover.core.budget import Charge, Exhausted
from mullover.core.errors import ConfigError, MulloverError, ProviderError
from mullover.core.text import headline
from mullover.evaluation import parcel
from mullover.evaluation.crew import Hand, Lost
from mullover.evaluation.outcome import Outcome
from mullover.evaluation.worker import Done, Reserve, Settle, Withdraw, Worker
from mullover.runtime.ledger import Sponsor
from mullover.runtime.runs import RunFolder

_LOOK_EVERY = 2  # seconds, for nodes that have joined and workers that have died
_PATIENCE = 300  # seconds with no worker at all
_WINDING_UP = 10  # seconds, for a run to come back after Ctrl-C


@asynccontextmanager
async def cluster(
    address: str, jobs: int, settings: Mapping[str, Any], note: Callable[[str], None]
) -> AsyncIterator["Cluster"]:
    with _connected(address):
        crew = Cluster(jobs, settings, note)
        try:
            yield crew
        finally:
            await crew.dismiss()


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
        self._workers: dict[str, _Remote] = {}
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
            if isinstance(hand := vacancy.result(), _Remote) and not hand.is_lost:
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
                            worker = _Remote(node, self._settings, self._note)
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

    async def _take_on(self, worker: "_Remote") -> None:
        if await worker.start():
            for _ in range(self._jobs):
                self.release(worker)


class _Remote:
    """The driver's end of one worker."""

    def __init__(
        self, node: Mapping[str, Any], settings: Mapping[str, Any], note: Callable[[str], None]
    ) -> None:
        self._name, self._note = f"{node['NodeManagerAddress']} ({node['NodeID'][:6]})", note
        pinned = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        actor: Any = ray.remote(Worker).options(num_cpus=1, scheduling_strategy=pinned)
        self._actor = actor.remote(dict(settings))
        self.is_ready = self.is_lost = False

    async def start(self) -> bool:
        try:
            theirs = await self._actor.release.remote()
        except RayError as error:
            if "Error" not in str(error).partition("creation task")[2]:
                self.is_lost = True  # its node has gone, or it was killed
                return False
            theirs = headline(str(error).strip().rpartition("\n")[2], 160)
        if theirs != (ours := version("mullover")):
            raise ConfigError(
                f"The Ray node {self._name} cannot work ({theirs}). Install mullover {ours} there."
            )
        self.is_ready = True
        return True

    async def __call__(
        self, folder: RunFolder, env: Mapping[str, str], sponsor: Sponsor
    ) -> Outcome:
        relay = asyncio.create_task(self._relay(folder, env, sponsor))
        try:
            return await asyncio.shield(relay)
        except asyncio.CancelledError:
            self._actor.interrupt.remote(folder.id)
            with suppress(TimeoutError, Lost):  # so that what it has paid for comes back
                await asyncio.wait_for(relay, _WINDING_UP)
            raise

    async def _relay(self, folder: RunFolder, env: Mapping[str, str], sponsor: Sponsor) -> Outcome:
        held: list[Charge] = []
        asking: dict[int, asyncio.Task[None]] = {}

        async def grant(wish: Reserve) -> None:
            refusal = None
            try:
                await sponsor.reserve(wish.bound)
                held.append(wish.bound)
            except (Exhausted, MulloverError) as error:
                refusal = error if isinstance(error, MulloverError) else str(error)
            self._actor.answer.remote(wish.ticket, refusal)

        try:
            packed = await asyncio.to_thread(parcel.pack, folder)
            async for reference in self._actor.conduct.remote(folder.id, packed, dict(env)):
                match await reference:
                    case Reserve() as wish:
                        asking[wish.ticket] = asyncio.create_task(grant(wish))
                    case Withdraw(ticket, bound):
                        if not asking[ticket].cancel() and bound in held:
                            held.remove(bound)
                            sponsor.settle(bound, None)
                    case Settle(bound, actual):
                        held.remove(bound)
                        sponsor.settle(bound, actual)
                    case Done(outcome, packed):
                        await asyncio.to_thread(parcel.unpack, packed, folder)
                        return outcome
            raise Lost
        except RayError as error:
            if isinstance(error, RayTaskError) and isinstance(error.cause, MulloverError):
                raise type(error.cause)(f"On the Ray node {self._name}: {error.cause}") from None
            if not self.is_lost:
                self.is_lost = True
                self._note(f"The worker on {self._name} was lost. Its problems go to another.")
                ray.kill(self._actor)
            raise Lost from None
        finally:
            for task in asking.values():
                task.cancel()
            for bound in held:  # it may have been sent
                sponsor.settle(bound, bound)

    async def dismiss(self) -> None:
        if self.is_ready and not self.is_lost:
            with suppress(RayError, TimeoutError):
                await asyncio.wait_for(self._actor.close.remote(), _WINDING_UP)
