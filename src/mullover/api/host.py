"""Many runs at once, on models that start only once."""

from collections.abc import Mapping
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import Self

from mullover.api import intake
from mullover.api.kit import Kit
from mullover.api.options import Options
from mullover.api.outcome import worth_retrying
from mullover.api.plan import Plan
from mullover.api.session import Session
from mullover.config import Settings
from mullover.core.errors import StoreError
from mullover.core.model import Model
from mullover.core.result import Result
from mullover.runtime.ledger import Sponsor
from mullover.runtime.runs import RunFolder
from mullover.runtime.shared import Shared


class Host:
    """A run is first stored and then conducted, so that each may be done on another machine."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._models: dict[str, Shared] = {}
        self._cleanup = AsyncExitStack()

    def model(self, spec: str) -> Model:
        if spec not in self._models:
            settings = self._settings
            own = intake.connector_for(settings, settings.subagents)(spec)
            self._models[spec] = self._cleanup.push_async_exit(Shared(own, settings.concurrency))
        return self._models[spec]

    def take_in(self, problem: str, options: Options) -> intake.Intake:
        return intake.take_in(problem, options, self.model)

    async def enrol(self, problem: str, options: Options, path: Path) -> None:
        async with self.take_in(problem, options).lodged(path):
            pass

    @staticmethod
    def can_resume(folder: RunFolder) -> bool:
        try:
            with closing(folder.journal(write=False)) as journal:
                Plan.read(journal).require()
        except StoreError:
            return False
        return True

    async def conduct(
        self, folder: RunFolder, env: Mapping[str, str], sponsor: Sponsor
    ) -> tuple[Result, float]:
        """The result, and the run's seconds."""
        with closing(folder.journal(write=True)) as journal:
            plan = Plan.read(journal)
            with journal.transaction():
                journal.forget(worth_retrying(journal))
            models, servers = list(map(self.model, plan.specs)), self._settings.mcp_servers
            kit = Kit(models=models, servers=servers, env=env, sponsor=sponsor)
            result = await Session(folder, journal, plan, kit).conduct()
            return result, journal.fact("elapsed")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()
