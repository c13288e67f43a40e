"""Concurrent runs on shared models, each of which starts only once."""

from collections.abc import Mapping
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import Self

from mullover.api import connecting, preparation
from mullover.api.dependencies import RunDependencies
from mullover.api.options import Options
from mullover.api.outcome import worth_retrying
from mullover.api.session import Session
from mullover.api.spec import RunSpec
from mullover.config import Settings
from mullover.core.errors import StoreError
from mullover.core.model import Model
from mullover.core.result import Result
from mullover.runtime.ledger import ParentBudget
from mullover.runtime.runs import RunFolder
from mullover.runtime.shared import SharedModel


class Host:
    """Creates runs and executes them, as separate steps that may happen on different machines."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._models: dict[str, SharedModel] = {}
        self._cleanup = AsyncExitStack()

    def model(self, spec: str) -> Model:
        if spec not in self._models:
            settings = self._settings
            own = connecting.connector_for(settings, settings.subagents)(spec)
            self._models[spec] = self._cleanup.push_async_exit(
                SharedModel(own, settings.concurrency)
            )
        return self._models[spec]

    def prepare_run(self, problem: str, options: Options) -> preparation.PreparedRun:
        return preparation.prepare_run(problem, options, self.model)

    async def create_run(self, problem: str, options: Options, path: Path) -> None:
        async with self.prepare_run(problem, options).create_run(path):
            pass

    @staticmethod
    def can_resume(folder: RunFolder) -> bool:
        try:
            with closing(folder.journal(write=False)) as journal:
                RunSpec.read(journal).require()
        except StoreError:
            return False
        return True

    async def execute(
        self, folder: RunFolder, env: Mapping[str, str], parent_budget: ParentBudget
    ) -> tuple[Result, float]:
        """Execute a stored run. Return its result and its duration in seconds."""
        with closing(folder.journal(write=True)) as journal:
            spec = RunSpec.read(journal)
            with journal.transaction():
                journal.forget(worth_retrying(journal))
            models, servers = list(map(self.model, spec.specs)), self._settings.mcp_servers
            dependencies = RunDependencies(
                models=models, servers=servers, env=env, parent_budget=parent_budget
            )
            result = await Session(folder, journal, spec, dependencies).execute()
            return result, journal.fact("elapsed")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()
