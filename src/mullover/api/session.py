"""One sitting of a run: its first, a resumed one, or a replay."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

from mullover.api.options import OnEvent
from mullover.api.outcome import Ending, conclude, store_result
from mullover.api.plan import Plan
from mullover.api.workshop import Workshop
from mullover.core.budget import Exhausted
from mullover.core.errors import MulloverError, StoreError
from mullover.core.model import Model
from mullover.core.result import Failure, Result
from mullover.core.thought import Thought
from mullover.runtime.context import Context
from mullover.runtime.journal import Journal
from mullover.runtime.line import Line
from mullover.runtime.panel import Panel
from mullover.runtime.replies import Unreadable
from mullover.runtime.run import Run
from mullover.runtime.runs import RunFolder
from mullover.search.job import Job
from mullover.tasks.task import Task
from mullover.techniques import TECHNIQUES
from mullover.tools.repository import Case, Repository


@dataclass(frozen=True)
class Session:
    folder: RunFolder
    journal: Journal
    plan: Plan
    task: Task
    models: Sequence[Model] = ()
    """One for each seat. Without any, this is a replay."""
    env: Mapping[str, str] = field(default_factory=dict)
    on_event: OnEvent | None = None
    warnings: Sequence[str] = ()

    async def conduct(self) -> Result:
        """Run the technique. However that ends, the result is stored."""
        plan = self.plan
        run = Run(
            self.folder.id,
            self.journal,
            plan.budget,
            seed=plan.seed,
            offline=not self.models,
            on_event=self.on_event,
        )
        self.journal.set_fact("result", None)
        try:
            return self._end(run, Ending("finished", await self._think(run)))
        except Exhausted as spent:
            return self._end(run, Ending(spent.reason, note=str(spent)))
        except asyncio.CancelledError:
            self._end(run, Ending("cancelled"))
            raise
        except MulloverError as error:
            error.run_id = run.id
            with suppress(StoreError):
                self._end(run, Ending("error", error=Failure.of(error)))
            raise

    def _end(self, run: Run, ending: Ending) -> Result:
        result = conclude(self.folder, self.journal, self.plan, self.task, ending)
        self.journal.set_fact("elapsed", run.clock.elapsed)
        store_result(self.journal, result)
        return result

    async def _think(self, run: Run) -> Thought | None:
        plan = self.plan
        names = ", ".join(model.name for model in self.models[: plan.workers])
        run.emit("started", f"{plan.task.name} by {plan.technique} on {names}; up to {plan.budget}")
        for warning in self.warnings:
            run.warn(warning)
        async with AsyncExitStack() as stack:
            panel = Panel(run, plan.seats, self._lines(run))
            stack.push_async_callback(panel.close)
            ctx = Context(run, panel)
            repository, case = None, Case()
            if snapshot := plan.snapshot:
                workshop = Workshop(self.folder, snapshot, plan.enclosure, self.env, run.warn)
                stack.callback(workshop.close)
                repository = Repository(workshop.store, snapshot, workshop.runner)
                case = await repository.survey(ctx, snapshot.tree, plan.problem, plan.check)
            job = Job(
                self.task,
                workers=plan.seats[: plan.workers],
                judge=next(iter(plan.seats[plan.workers :]), None),
                ratio=plan.ratio,
                repository=repository,
                case=case.naming(plan.files),
            )
            problem = ctx.add(None, "problem", plan.problem, snapshot=case.tree, data=case.facts)
            try:
                return await TECHNIQUES[plan.technique].run(job, plan.method, ctx, problem)
            except Unreadable as why:
                run.warn(f"The model gave no usable reply. {why}")
                return None

    def _lines(self, run: Run) -> list[Line]:
        width, timeout = self.plan.concurrency, self.plan.request_timeout
        lines = {id(m): Line(run, m, concurrency=width, timeout=timeout) for m in self.models}
        return [lines[id(model)] for model in self.models]
