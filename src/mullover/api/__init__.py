"""The Python API, and the only place where the parts are put together."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Unpack

from pydantic import BaseModel

from mullover.api import configuration, connecting, preparation
from mullover.api.applying import apply as apply
from mullover.api.dependencies import RunDependencies, as_tools
from mullover.api.options import Models, OnEvent, OnQuestion, Options, Tools
from mullover.api.outcome import read_result, stored_result, worth_retrying
from mullover.api.requirements import answer_verifier, schema_of
from mullover.api.session import Session
from mullover.api.spec import RunSpec
from mullover.api.verifying import verify as verify
from mullover.context import Technique
from mullover.core.budget import Budget
from mullover.core.errors import ConfigError, StoreError
from mullover.core.model import Model
from mullover.core.result import Result
from mullover.core.text import count
from mullover.models.spec import as_models
from mullover.runtime.runs import RunFolder
from mullover.tasks.task import Task
from mullover.verification.answers import AnswerVerifier, VerifierFunction
from mullover.workspace.snapshot import work_tree


async def solve(problem: str, **options: Unpack[Options]) -> Result:
    """Work on a problem, and return the answer with its evidence.

    A spent budget is a result, not an error. Cancelling leaves a run that can be resumed.
    """
    return await preparation.prepare_run(problem, options).execute()


def solve_sync(problem: str, **options: Unpack[Options]) -> Result:
    """Run `solve` from code that is not async. It also works in a running loop, as in notebooks."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        loop = asyncio.new_event_loop()
        task = loop.create_task(solve(problem, **options))
        with closing(loop), ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # an interrupt must stop the spending
    return asyncio.run(solve(problem, **options))


async def resume(
    run_id: str,
    *,
    budget: Budget | None = None,
    models: "Models | None" = None,
    hint: str | None = None,
    task: Task | None = None,
    technique: Technique | None = None,
    verifier: VerifierFunction | None = None,
    output_type: type[BaseModel] | None = None,
    tools: Tools = (),
    on_event: OnEvent | None = None,
    on_question: OnQuestion | None = None,
) -> Result:
    """Continue a run. What it has recorded is not paid for again.

    `budget` gives new limits for the whole run. `models` replace the run's own. `hint` is the
    next turn of a repair, even one that has finished.
    """
    folder = RunFolder.find(run_id)
    with closing(folder.journal(write=True)) as journal:
        spec = RunSpec.read(journal)
        spec.require(task=task, technique=technique, models=models, tools=tools)
        spec.require(verifier=verifier, output_type=output_type)
        hint = None if hint is None else spec.accept_hint(hint)
        settings, budget = configuration.settings_for({})[0], budget or Budget()
        given = as_models(configuration.listed(models), settings.models)
        dependencies = RunDependencies(
            models=connecting.connect_all(
                _models_to_resume(spec, given), connecting.connector_for(settings, spec.subagents)
            ),
            task=task if "task" in spec.own else None,
            technique=technique if "technique" in spec.own else None,
            answer_verifier=_verifier_for(spec, output_type, verifier),
            tools=as_tools(configuration.listed(tools), on_question),
            servers=settings.mcp_servers,
            env=configuration.environment(spec.sandbox.env),
            on_event=on_event,
        )
        connecting.require_prices(dependencies.models, spec.budget if spec.cost_capped else budget)
        limits = budget.over(spec.budget)
        with journal.transaction():
            journal.forget(worth_retrying(journal, new_limits=limits != spec.budget))
            if hint:
                journal.add_hint(hint)
            capped = spec.cost_capped or budget.max_cost is not None
            specs = tuple(model.name for model in dependencies.models)
            spec = spec.model_copy(update={"budget": limits, "cost_capped": capped, "specs": specs})
            spec.write(journal)
        return await Session(folder, journal, spec, dependencies).execute()


async def replay(
    run_id: str,
    *,
    task: Task | None = None,
    technique: Technique | None = None,
    verifier: VerifierFunction | None = None,
    output_type: type[BaseModel] | None = None,
) -> Result:
    """Run the technique again on the journal alone: no request, no command, nothing stored.

    The verifier's verdicts are in the journal too, so it is not called.
    """
    folder = RunFolder.find(run_id)
    with closing(folder.journal(write=False)) as journal:
        spec, stored = RunSpec.read(journal), stored_result(journal)
        spec.require(task=task, technique=technique)
        dependencies = RunDependencies(
            task=task if "task" in spec.own else None,
            technique=technique,
            answer_verifier=_verifier_for(spec, output_type, verifier),
            is_replay=True,
        )
        result = await Session(folder, journal, spec, dependencies).execute()
    if stored and stored.stop_reason != "cancelled" and result.stop_reason == "cancelled":
        raise StoreError(
            f"The replay of run {run_id} asked for something that the run did not. "
            "Pass the same Task and technique, and make them deterministic."
        )
    return result


def load(run_id: str) -> Result:
    """Return a stored run's result, or its best so far if it was killed or is still running."""
    return read_result(RunFolder.find(run_id))[0]


def latest() -> str:
    """Return the id of the latest run, as seen from the current folder."""
    here = Path.cwd()
    return RunFolder.latest(here, work_tree(here)).id


def _verifier_for(
    spec: RunSpec, output_type: type[BaseModel] | None, function: VerifierFunction | None
) -> AnswerVerifier:
    """Refuse a check that the run began without, since its answers so far have not met it."""
    verifier, required = answer_verifier(output_type, function), spec.requirements
    if function and not required.has_verifier:
        raise ConfigError("This run began without a `verifier`. Drop it, or start a new run.")
    if output_type and schema_of(output_type) != required.output_schema:
        raise ConfigError("This run did not begin with that `output_type`. Pass its own, if any.")
    return verifier


def _models_to_resume(spec: RunSpec, wanted: list[str | Model]) -> list[str | Model]:
    if wanted and len(wanted) not in (spec.workers, len(spec.models)):
        raise ConfigError(f"This run has {count(spec.workers, 'model')}. Give as many, or none.")
    # A judge that was one of the caller's objects is that object again, and no spec of its name.
    objects = {model.name: model for model in wanted if isinstance(model, Model)}
    return wanted + [objects.get(name, name) for name in spec.specs[len(wanted) :]]
