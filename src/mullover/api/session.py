"""One session of a run: its first, a resumed one, or a replay."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace

from mullover.api import catalogue
from mullover.api.chain import run_chain
from mullover.api.dependencies import RunDependencies
from mullover.api.hand_over import run_triage
from mullover.api.outcome import Ending, conclude, store_result
from mullover.api.sandboxes import SandboxManager
from mullover.api.spec import RunSpec
from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import Repository
from mullover.core.budget import Exhausted, Hopeless, ModelUsage
from mullover.core.errors import MulloverError
from mullover.core.result import Failure, Result
from mullover.core.thought import Thought
from mullover.repair.verifying import verify
from mullover.runtime.client import ModelClient
from mullover.runtime.journal import Journal
from mullover.runtime.pool import ModelPool
from mullover.runtime.run import Run
from mullover.runtime.runs import RunFolder
from mullover.runtime.tracing import run_span
from mullover.tools.python import Python
from mullover.tools.servers import Servers
from mullover.tools.toolbox import Toolbox


@dataclass
class Session:
    folder: RunFolder
    journal: Journal
    spec: RunSpec
    dependencies: RunDependencies
    warnings: Sequence[str] = ()
    _cleanup: AsyncExitStack = field(default_factory=AsyncExitStack, init=False)

    async def execute(self) -> Result:
        """Run the technique. However that ends, the result is stored."""
        spec, dependencies = self.spec, self.dependencies
        run = Run(
            self.folder.id,
            self.journal,
            spec.budget,
            seed=spec.seed,
            offline=dependencies.is_replay,
            on_event=dependencies.on_event,
            parent_budget=dependencies.parent_budget,
        )
        with run_span(run.id, task=spec.task_name, technique=spec.technique) as span:
            span.finish(result := await self._to_its_end(run))
            span.set({"mullover.task": result.task, "mullover.technique": result.technique})
        return result

    async def _to_its_end(self, run: Run) -> Result:
        self.journal.set_fact("result", None)
        try:
            async with run.delivering(), self._cleanup:
                self._cleanup.callback(self._save_task, run)
                self._announce(run)
                winner = await self._work(self._set_up(run))
        except Hopeless as why:
            return self._end(run, Ending("finished", note=str(why)))
        except Exhausted as spent:
            return self._end(run, Ending(spent.reason, note=str(spent)))
        except asyncio.CancelledError:
            self._end(run, Ending("cancelled"))
            raise
        except Exception as error:  # an unexpected one too, so that the run can be resumed
            error.run_id = run.id  # type: ignore[attr-defined]
            if not isinstance(error, MulloverError):
                error.add_note(f"The run {run.id} is stored, and can be resumed.")
            with suppress(Exception):  # the first error is the one to report
                self._end(run, Ending("error", error=Failure.of(error)))
            raise
        if run.spent:
            return self._end(run, Ending(run.spent.reason, winner, note=str(run.spent)))
        return self._end(run, Ending("finished", winner))

    def _end(self, run: Run, ending: Ending) -> Result:
        result = conclude(self.folder, self.journal, self.spec, self.dependencies.task, ending)
        self.journal.set_fact("elapsed", run.clock.elapsed)
        store_result(self.journal, result)
        verifier = self.dependencies.answer_verifier
        if verifier.output_type and result.answer and result.output is not None:
            return result.model_copy(update={"output": verifier.typed(result.answer)})
        return result

    def _announce(self, run: Run) -> None:
        spec = self.spec
        names = ", ".join(spec.specs[: spec.workers])
        about = f"{spec.task_name} by {spec.technique}" if not spec.patched else "verify"
        about += f" on {names}; up to {spec.budget}" if names else ", by code alone"
        run.emit("started", about, budget=spec.budget, usage=ModelUsage.of(self.journal.charges()))
        if spec.why:
            run.emit("progress", f"Chose {spec.technique}, as {spec.why}.")
        for warning in self.warnings:
            run.warn(warning)

    def _set_up(self, run: Run) -> Context:
        spec, dependencies = self.spec, self.dependencies
        sandboxes, repository = self._workspace(run.warn)
        concurrency, timeout = spec.concurrency, spec.request_timeout
        clients = {
            id(m): ModelClient(run, m, concurrency=concurrency, timeout=timeout)
            for m in dependencies.models
        }
        pool = ModelPool(
            run,
            spec.models,
            [clients[id(model)] for model in dependencies.models],
            sandboxes.copy_of,
        )
        self._cleanup.push_async_callback(pool.close)
        servers = Servers(dependencies.servers)
        self._cleanup.push_async_callback(servers.close)
        escalation = len(spec.models) - spec.escalations
        job = Job(
            catalogue.restored(spec.tasks[0], dependencies.task),
            workers=spec.models[: spec.workers],
            tools=Toolbox(Python(sandboxes.python), servers, dependencies.tools),
            techniques=spec.tuning.techniques(),
            judge=next(iter(spec.models[spec.workers : escalation]), None),
            escalation=spec.models[escalation:],
            answer_verifier=dependencies.answer_verifier,
            suite_spec=spec.suite,
            since=spec.since,
            audits=spec.audit,
            always_challenges=spec.challenge,
            ratio=spec.ratio,
            repository=repository,
        )
        return Context(run, pool, job)

    def _workspace(self, warn: Callable[[str], None]) -> tuple[SandboxManager, Repository | None]:
        snapshot, env = self.spec.snapshot, self.dependencies.env
        sandboxes = SandboxManager(self.folder, snapshot, self.spec.sandbox, env, warn)
        self._cleanup.callback(sandboxes.close)
        if not snapshot:
            return sandboxes, None
        return sandboxes, Repository(self.folder.store(), snapshot, sandboxes.runner)

    async def _work(self, ctx: Context) -> Thought:
        spec = self.spec
        if spec.patched and spec.check:
            return await verify(ctx, spec.problem, spec.check, spec.patched)
        if spec.triage:
            return await run_triage(ctx, spec.triage, self)
        return await run_chain(ctx, spec, self.dependencies)

    def amend(self, **changes: object) -> None:
        """Change the spec, here and in the journal."""
        self.spec = self.spec.model_copy(update=changes)
        self.spec.write(self.journal)

    def open_repository(self, ctx: Context) -> None:
        """Give the job a snapshot that was taken after the session began."""
        sandboxes, repository = self._workspace(ctx.warn)
        tools = replace(ctx.job.tools, python=Python(sandboxes.python))
        ctx.job = replace(ctx.job, repository=repository, tools=tools)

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
