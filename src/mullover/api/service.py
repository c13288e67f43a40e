"""Runs for someone other than the owner: on shared models, isolated, and never stored."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from mullover.api import connecting, preparation
from mullover.api.host import Host
from mullover.api.method import budget_for, reasoning_for
from mullover.api.model_view import ModelView
from mullover.api.options import OnEvent, Options
from mullover.api.session import Session
from mullover.config import Settings
from mullover.core.budget import Budget
from mullover.core.model import ModelReply, ModelRequest
from mullover.core.result import Result
from mullover.models.profile import profile_for
from mullover.models.spec import default_specs
from mullover.runtime.client import ModelClient
from mullover.runtime.journal import Journal
from mullover.runtime.memory_journal import MemoryJournal
from mullover.runtime.replies import Refusal
from mullover.runtime.run import Run
from mullover.runtime.runs import RunFolder
from mullover.runtime.shared import SharedModel


@dataclass(frozen=True)
class ClientSettings:
    """What a client chose for one request."""

    options: dict[str, Any]
    """Keywords of `solve`, already checked against what a client may set."""
    budget: Budget
    temperature: float | None = None


class Service(Host):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.model_copy(update={"subagents": False}))
        self.budget = budget_for(settings)
        """For each request, whatever its effort."""
        self.specs = list(settings.model or default_specs())
        others = filter(None, (settings.judge, *settings.escalate))
        self.models = connecting.connect_all([*self.specs, *others], self.model)
        connecting.require_prices(self.models, settings.budget)

    async def start(self, notify: Callable[[str], None]) -> None:
        """Start the models now, so that one which cannot start stops the server."""
        for model in dict.fromkeys(self.models[: len(self.specs)]):
            await model.open(notify)
        if self._settings.sandbox == "none":
            notify("sandbox = none does not apply to serve. A model's programs are confined.")

    async def solve(
        self, problem: str, conversation: Options, client: ClientSettings, on_event: OnEvent
    ) -> Result:
        """Work on a problem. `conversation` gives its `system`, `history` and `output_type`.

        Raise `Refusal` if there is no answer, and a model has declined to give one.
        """
        sandbox = self._settings.sandbox
        options = client.options | {
            **conversation,
            "models": self.specs,
            "subagents": False,
            "sandbox": "auto" if sandbox == "none" else sandbox,
            # A cap on cost that is given here would need every model's price.
            "budget": client.budget.model_copy(update={"max_cost": None}),
            "on_event": on_event,
        }
        views: list[ModelView] = []

        def view(spec: str) -> ModelView:
            views.append(self._view(client, spec, has_schema=bool(options.get("output_type"))))
            return views[-1]

        prepared = preparation.prepare_run(problem, cast(Options, options), view, isolated=True)
        spec = prepared.spec.model_copy(update={"budget": client.budget})
        with _unstored_run() as (folder, journal):
            session = Session(folder, journal, spec, prepared.dependencies, prepared.warnings)
            result = await session.execute()
        is_unanswered = not result.answer or result.verification == "failed"
        if is_unanswered and any(model.has_refused for model in views):
            raise Refusal
        return result

    async def call(
        self, fields: dict[str, Any], client: ClientSettings, on_event: OnEvent
    ) -> ModelReply:
        """Make one call to the first model. `fields` are those of a `ModelRequest`."""
        model = self._view(client, self.specs[0], has_schema=True)
        settings = self._settings.model_copy(update=client.options)
        reasoning = reasoning_for(model, settings)
        profile = profile_for(model.abilities, reasoning)
        wanted = fields.get("max_tokens") or profile.max_output + profile.max_thinking
        limit = min(wanted, model.abilities.max_output or profile.context)
        chosen = {"max_tokens": limit, "reasoning": reasoning, "seed": client.options.get("seed")}
        request = ModelRequest(**fields | chosen)
        with _unstored_run() as (folder, journal):
            run = Run(folder.id, journal, client.budget, on_event=on_event)
            sender = ModelClient(run, model, concurrency=None, timeout=settings.request_timeout)
            await model.open(run.warn)
            async with run.clock.deadline():
                return await sender.send(request, "call", run.account, lambda reply: None)

    def _view(self, client: ClientSettings, spec: str, *, has_schema: bool) -> ModelView:
        temperature = client.temperature
        may_be_rejected = has_schema or temperature is not None or "reasoning" in client.options
        return ModelView(cast(SharedModel, self.model(spec)), temperature, may_be_rejected)


@contextmanager
def _unstored_run() -> Iterator[tuple[RunFolder, Journal]]:
    """Yield a journal in memory, and a folder for the sandbox, should a program have to run."""
    with (
        TemporaryDirectory(prefix="mullover-serve-") as name,
        closing(MemoryJournal(Path(name))) as journal,
    ):
        yield RunFolder(Path(name)), journal
