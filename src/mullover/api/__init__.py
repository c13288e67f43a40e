"""The only place where the parts are put together."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Unpack

from mullover.api import intake
from mullover.api.kit import Kit, as_tools
from mullover.api.options import Models, OnEvent, OnQuestion, Options, Tools
from mullover.api.outcome import read_result, stored_result, worth_retrying
from mullover.api.plan import Plan
from mullover.api.session import Session
from mullover.core.budget import Budget
from mullover.core.errors import ConfigError, StoreError
from mullover.core.model import Model
from mullover.core.result import Result
from mullover.core.text import count
from mullover.runtime.runs import RunFolder
from mullover.search.context import Technique
from mullover.tasks.task import Task
from mullover.workspace.apply import Conflict, apply_changes
from mullover.workspace.snapshot import work_tree


async def solve(problem: str, **options: Unpack[Options]) -> Result:
    """Work on a problem, and return the answer with its evidence.

    A spent budget is a result, not an error. Cancelling leaves a run that can be resumed.
    """
    taken = intake.take_in(problem, options)
    async with taken.lodged() as (folder, journal, plan):
        return await Session(folder, journal, plan, taken.kit, taken.warnings).conduct()


def solve_sync(problem: str, **options: Unpack[Options]) -> Result:
    """`solve`, for code that is not async. It works inside a running loop too, as in notebooks."""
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
    models: Models | None = None,
    task: Task | None = None,
    technique: Technique | None = None,
    tools: Tools = (),
    on_event: OnEvent | None = None,
    on_question: OnQuestion | None = None,
) -> Result:
    """Go on with a run. What it has recorded is not paid for again.

    `budget` gives new limits for the whole run. `models` take the places of the run's own.
    """
    folder = RunFolder.find(run_id)
    with closing(folder.journal(write=True)) as journal:
        plan = Plan.read(journal)
        plan.require(task=task, technique=technique, models=models, tools=tools)
        settings, budget = intake.settings_for({})[0], budget or Budget()
        kit = Kit(
            models=intake.connect_all(
                _seated_again(plan, models), intake.connector_for(settings, plan.subagents)
            ),
            task=task if "task" in plan.own else None,
            technique=technique if "technique" in plan.own else None,
            tools=as_tools(intake.listed(tools), on_question),
            servers=settings.mcp_servers,
            env=intake.environment(plan.enclosure.env),
            on_event=on_event,
        )
        intake.require_prices(kit.models, plan.budget if plan.cost_capped else budget)
        limits = budget.over(plan.budget)
        with journal.transaction():
            journal.forget(worth_retrying(journal, new_limits=limits != plan.budget))
            capped = plan.cost_capped or budget.max_cost is not None
            specs = tuple(model.name for model in kit.models)
            plan = plan.model_copy(update={"budget": limits, "cost_capped": capped, "specs": specs})
            plan.write(journal)
        return await Session(folder, journal, plan, kit).conduct()


async def replay(
    run_id: str, *, task: Task | None = None, technique: Technique | None = None
) -> Result:
    """Run the technique again on the journal alone: no request, no command, nothing stored."""
    folder = RunFolder.find(run_id)
    with closing(folder.journal(write=False)) as journal:
        plan, stored = Plan.read(journal), stored_result(journal)
        plan.require(task=task, technique=technique)
        kit = Kit(task=task if "task" in plan.own else None, technique=technique)
        result = await Session(folder, journal, plan, kit).conduct()
    if stored and stored.stop_reason != "cancelled" and result.stop_reason == "cancelled":
        raise StoreError(
            f"The replay of run {run_id} asked for something that the run did not. "
            "Hand in the same Task and technique, and make them go the same way each time."
        )
    return result


def load(run_id: str) -> Result:
    """A stored run's result. One that was killed, or is still going, gives its best so far."""
    return read_result(RunFolder.find(run_id))[0]


def latest() -> str:
    here = Path.cwd()
    return RunFolder.latest(here, work_tree(here)).id


def apply(run_id: str, *, force: bool = False, dry_run: bool = False) -> list[Path]:
    """Merge a run's patch into the files that it was made for. Returns those that change."""
    folder, result = RunFolder.find(run_id), load(run_id)
    with closing(folder.journal(write=False)) as journal:
        snapshot = Plan.read(journal).snapshot
    if not (result.patch and snapshot):
        raise Conflict(f"Run {run_id} has no patch. Name another run, or start a new one.")
    if result.verification != "verified" and not force:
        raise Conflict(f"The patch of run {run_id} is not verified. Add --force to apply it.")
    store, root = folder.store(), snapshot.root
    tree = store.patched(snapshot.tree, result.patch)
    return [root / p for p in apply_changes(store, root, snapshot.tree, tree, dry_run=dry_run)]


def _seated_again(plan: Plan, models: Models | None) -> list[str | Model]:
    wanted: list[str | Model] = intake.listed(models)
    if wanted and len(wanted) not in (plan.workers, len(plan.seats)):
        raise ConfigError(f"This run has {count(plan.workers, 'model')}. Give as many, or none.")
    return wanted + list(plan.specs[len(wanted) :])
