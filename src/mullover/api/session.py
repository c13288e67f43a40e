"""One sitting of a run: its first, a resumed one, or a replay."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace

from mullover.api.kit import Kit
from mullover.api.outcome import Ending, conclude, store_result
from mullover.api.plan import Plan
from mullover.api.workshop import Workshop
from mullover.core.budget import Exhausted, ModelUsage
from mullover.core.errors import ConfigError, MulloverError, StoreError
from mullover.core.result import Failure, Result
from mullover.core.thought import Thought
from mullover.runtime.journal import Journal
from mullover.runtime.line import Line
from mullover.runtime.panel import Panel
from mullover.runtime.run import Run
from mullover.runtime.runs import RunFolder
from mullover.search.context import Context
from mullover.search.job import Job
from mullover.search.standing import is_answer, last_verdict
from mullover.tasks import catalogue
from mullover.tasks.definition import Definition
from mullover.techniques.base import nested
from mullover.tools.python import Python
from mullover.tools.repository import Case, Repository
from mullover.tools.servers import Servers
from mullover.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Session:
    folder: RunFolder
    journal: Journal
    plan: Plan
    kit: Kit
    warnings: Sequence[str] = ()

    async def conduct(self) -> Result:
        """Run the technique. However that ends, the result is stored."""
        plan, kit = self.plan, self.kit
        run = Run(
            self.folder.id,
            self.journal,
            plan.budget,
            seed=plan.seed,
            offline=not kit.models,
            on_event=kit.on_event,
            sponsor=kit.sponsor,
        )
        self.journal.set_fact("result", None)
        try:
            async with AsyncExitStack() as stack:
                winner = await self._think(self._set_up(run, stack))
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
        if run.spent:
            return self._end(run, Ending(run.spent.reason, winner, note=str(run.spent)))
        return self._end(run, Ending("finished", winner))

    def _end(self, run: Run, ending: Ending) -> Result:
        self._save_task(run)
        result = conclude(self.folder, self.journal, self.plan, self.kit.task, ending)
        self.journal.set_fact("elapsed", run.clock.elapsed)
        store_result(self.journal, result)
        return result

    def _set_up(self, run: Run, stack: AsyncExitStack) -> Context:
        plan, kit = self.plan, self.kit
        names = ", ".join(plan.specs[: plan.workers])
        about = f"{plan.task_name} by {plan.technique} on {names}; up to {plan.budget}"
        run.emit("started", about, budget=plan.budget, usage=ModelUsage.of(self.journal.charges()))
        if plan.why:
            run.emit("progress", f"Chose {plan.technique}, as {plan.why}.")
        for warning in self.warnings:
            run.warn(warning)

        workshop = Workshop(self.folder, plan.snapshot, plan.enclosure, kit.env, run.warn)
        stack.callback(workshop.close)
        width, timeout = plan.concurrency, plan.request_timeout
        lines = {id(m): Line(run, m, concurrency=width, timeout=timeout) for m in kit.models}
        panel = Panel(run, plan.seats, [lines[id(model)] for model in kit.models], workshop.copy_of)
        stack.push_async_callback(panel.close)
        servers = Servers(kit.servers)
        stack.push_async_callback(servers.close)
        repository = None
        if plan.snapshot:
            repository = Repository(self.folder.store(), plan.snapshot, workshop.runner)
        job = Job(
            catalogue.restored(plan.tasks[0], kit.task),
            workers=plan.seats[: plan.workers],
            tools=Toolbox(Python(workshop.python), servers, kit.tools),
            techniques=plan.tuning.techniques(),
            judge=next(iter(plan.seats[plan.workers :]), None),
            ratio=plan.ratio,
            repository=repository,
        )
        return Context(run, panel, job)

    async def _think(self, ctx: Context) -> Thought:
        """Each task of a chain takes up the result and the code that the last one left."""
        first, *later = self.plan.tasks
        winner, holds = await self._stage(ctx, first, None)
        for task in later:
            if not holds:
                ctx.warn(f"The chain stopped before {task.name}, with nothing sound to build on.")
                break
            try:
                found, holds = await self._stage(ctx.scope(), task, winner)
            except ConfigError as why:
                ctx.warn(f"The chain stopped before {task.name}. {why}")
                break
            if not holds:
                ctx.warn(f"The chain stopped at {task.name}, which came to nothing sound.")
                break
            winner = found
        return winner

    async def _stage(
        self, ctx: Context, task: Definition, earlier: Thought | None
    ) -> tuple[Thought, bool]:
        """What the task comes to, and whether that is sound."""
        plan, case, text = self.plan, Case(), self.plan.problem
        check = plan.check if task.patch_step else None
        if earlier:
            text = ctx.prompt("so_far", problem=text, work=ctx.answer(earlier).text, instruction="")
        if plan.snapshot:
            tree = (earlier and earlier.snapshot) or plan.snapshot.tree
            tidying = task.baseline == "passes"
            case = await ctx.job.code.survey(ctx, tree, plan.problem, check, tidying=tidying)
        hooks = catalogue.restored(task, self.kit.task)
        ctx.job = replace(ctx.job, task=hooks, case=case.naming(plan.files))
        problem = ctx.pose(
            earlier, text, snapshot=case.tree, data=case.facts | {"stage": task.name}
        )
        found = await nested(ctx, self.kit.technique or plan.technique)(ctx, problem)
        verdict = last_verdict(ctx.trail(found).path)
        return found, is_answer(found) and (verdict.verified if verdict else not check)

    def _save_task(self, run: Run) -> None:
        if not (path := self.plan.save_task) or run.offline or path.exists():
            return
        plans = (self.journal.details(t.id).get("plan") for t in run.thoughts.values())
        try:
            if text := next(filter(None, plans), None):
                path.write_text(text, encoding="utf-8")
            else:
                run.warn("No plan was saved. Only the task `custom` makes one, under `tree`.")
        except OSError as error:
            run.warn(
                f"The plan could not be saved to {path}: {error.strerror}. It is in `details`."
            )
