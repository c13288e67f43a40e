"""The driver's proxy for one worker on a Ray cluster."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mullover.core.errors import ConfigError, MulloverError
from mullover.core.text import headline
from mullover.evaluation import transfer
from mullover.evaluation.executor import WorkerLost
from mullover.evaluation.outcome import TrialResult
from mullover.evaluation.reservations import Reservations
from mullover.evaluation.worker import Done, Worker
from mullover.runtime.ledger import ParentBudget
from mullover.runtime.runs import RunFolder

_SHUTDOWN_SECONDS = 10  # for a run to be sent back after Ctrl-C


class RemoteWorker:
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
            theirs = await self._actor.installed_version.remote()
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
        self, folder: RunFolder, env: Mapping[str, str], parent_budget: ParentBudget
    ) -> TrialResult:
        relay = asyncio.create_task(self._relay(folder, env, parent_budget))
        try:
            return await asyncio.shield(relay)
        except asyncio.CancelledError:
            self._actor.interrupt.remote(folder.id)
            with suppress(TimeoutError, WorkerLost):  # to get back the calls that it has paid for
                await asyncio.wait_for(relay, _SHUTDOWN_SECONDS)
            raise

    async def _relay(
        self, folder: RunFolder, env: Mapping[str, str], parent_budget: ParentBudget
    ) -> TrialResult:
        reservations = Reservations(parent_budget, self._actor.answer.remote)
        try:
            packed = await asyncio.to_thread(transfer.pack, folder)
            async for reference in self._actor.execute.remote(folder.id, packed, dict(env)):
                if isinstance(message := await reference, Done):
                    await asyncio.to_thread(transfer.unpack, message.packed, folder)
                    return message.outcome
                reservations.take(message)
            raise WorkerLost
        except RayError as error:
            if isinstance(error, RayTaskError) and isinstance(error.cause, MulloverError):
                raise type(error.cause)(f"On the Ray node {self._name}: {error.cause}") from None
            if not self.is_lost:
                self.is_lost = True
                self._note(f"The worker on {self._name} was lost. Its problems go to another.")
                ray.kill(self._actor)
            raise WorkerLost from None
        finally:
            reservations.close()

    async def close(self) -> None:
        if self.is_ready and not self.is_lost:
            with suppress(RayError, TimeoutError):
                await asyncio.wait_for(self._actor.close.remote(), _SHUTDOWN_SECONDS)
