"""One sitting of a run: its first, a resumed one, or a replay."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace

from mullover.api.dependencies import RunDependencies
from mullover.api.outcome import Ending, conclude, store_result
from mullover.api.sandboxes import SandboxManager
from mullover.api.spec import RunSpec
from mullover.context import Context
from mullover.context.job import Job
from mullover.context.selection import is_answer, last_verdict
from mullover.core.budget import Exhausted, ModelUsage
from mullover.core.errors import ConfigError, MulloverError, StoreError
from mullover.core.result import Failure, Result
from mullover.core.thought import Thought
from mullover.runtime.client import ModelClient
from mullover.runtime.journal import Journal
from mullover.runtime.pool import ModelPool
from mullover.runtime.run import Run
from mullover.runtime.runs import RunFolder
from mullover.tasks import catalogue
from mullover.tasks.definition import Definition
from mullover.techniques.base import nested
from mullover.tools.python import Python
from mullover.tools.repository import FailureContext, Repository
from mullover.tools.servers import Servers
from mullover.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Session:
    folder: RunFolder
    journal: Journal
    spec: RunSpec
    dependencies: RunDependencies
    warnings: Sequence[str] = ()

    async def execute(self) -> Result:
        """Run the technique. However that ends, the result is stored."""
        spec, dependencies = self.spec, self.dependencies
        run = Run(
            self.folder.id,
            self.journal,
            spec.budget,
            seed=spec.seed,
            offline=not dependencies.models,
            on_event=dependencies.on_event,
            parent_budget=dependencies.parent_budget,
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
        result = conclude(self.folder, self.journal, self.spec, self.dependencies.task, ending)
        self.journal.set_fact("elapsed", run.clock.elapsed)
        store_result(self.journal, result)
        return result

    def _set_up(self, run: Run, stack: AsyncExitStack) -> Context:
        spec, dependencies = self.spec, self.dependencies
        names = ", ".join(spec.specs[: spec.workers])
        about = f"{spec.task_name} by {spec.technique} on {names}; up to {spec.budget}"
        run.emit("started", about, budget=spec.budget, usage=ModelUsage.of(self.journal.charges()))
        if spec.why:
            run.emit("progress", f"Chose {spec.technique}, as {spec.why}.")
        for warning in self.warnings:
            run.warn(warning)

        sandboxes = SandboxManager(
            self.folder, spec.snapshot, spec.sandbox, dependencies.env, run.warn
        )
        stack.callback(sandboxes.close)
        width, timeout = spec.concurrency, spec.request_timeout
        lines = {
            id(m): ModelClient(run, m, concurrency=width, timeout=timeout)
            for m in dependencies.models
        }
        panel = ModelPool(
            run, spec.models, [lines[id(model)] for model in dependencies.models], sandboxes.copy_of
        )
        stack.push_async_callback(panel.close)
        servers = Servers(dependencies.servers)
        stack.push_async_callback(servers.close)
        repository = None
        if spec.snapshot:
            repository = Repository(self.folder.store(), spec.snapshot, sandboxes.runner)
        job = Job(
            catalogue.restored(spec.tasks[0], dependencies.task),
            workers=spec.models[: spec.workers],
            tools=Toolbox(Python(sandboxes.python), servers, dependencies.tools),
            techniques=spec.tuning.techniques(),
            judge=next(iter(spec.models[spec.workers :]), None),
            ratio=spec.ratio,
            repository=repository,
        )
        return Context(run, panel, job)

    async def _think(self, ctx: Context) -> Thought:
        """Each task of a chain takes up the result and the code that the last one left."""
        first, *later = self.spec.tasks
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
        spec, case, text = self.spec, FailureContext(), self.spec.problem
        check = spec.check if task.patch_step else None
        if earlier:
            text = ctx.prompt("so_far", problem=text, work=ctx.answer(earlier).text, instruction="")
        if spec.snapshot:
            tree = (earlier and earlier.snapshot) or spec.snapshot.tree
            refactoring = task.baseline == "passes"
            case = await ctx.job.code.collect_context(
                ctx, tree, spec.problem, check, refactoring=refactoring
            )
        hooks = catalogue.restored(task, self.dependencies.task)
        ctx.job = replace(ctx.job, task=hooks, case=case.naming(spec.files))
        problem = ctx.pose(
            earlier, text, snapshot=case.tree, data=case.facts | {"stage": task.name}
        )
        found = await nested(ctx, self.dependencies.technique or spec.technique)(ctx, problem)
        verdict = last_verdict(ctx.trajectory(found).path)
        return found, is_answer(found) and (verdict.verified if verdict else not check)

    def _save_task(self, run: Run) -> None:
        if not (path := self.spec.save_task) or run.offline or path.exists():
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
