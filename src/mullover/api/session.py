"""One session of a run: its first, a resumed one, or a replay."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from mullover.api import catalogue
from mullover.api.dependencies import RunDependencies
from mullover.api.outcome import Ending, conclude, store_result
from mullover.api.sandboxes import SandboxManager
from mullover.api.spec import RunSpec
from mullover.context import Context
from mullover.context.context import continued
from mullover.context.job import Job
from mullover.context.repository import FailureContext, Repository
from mullover.context.selection import answer_verdict, is_answer, last_verdict
from mullover.core.budget import Exhausted, Hopeless, ModelUsage
from mullover.core.errors import ConfigError, MulloverError
from mullover.core.result import Failure, Result
from mullover.core.thought import Thought
from mullover.repair.baseline import collect_context
from mullover.repair.verifying import verify
from mullover.runtime.client import ModelClient
from mullover.runtime.journal import Journal
from mullover.runtime.pool import ModelPool
from mullover.runtime.run import Run
from mullover.runtime.runs import RunFolder
from mullover.runtime.tracing import run_span
from mullover.tasks.definition import Definition
from mullover.techniques.base import nested
from mullover.techniques.verifying import until_verified
from mullover.tools.python import Python
from mullover.tools.servers import Servers
from mullover.tools.toolbox import Toolbox


class _Stage(NamedTuple):
    """What one task of a chain came to."""

    ctx: Context
    answer: Thought
    sound: bool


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
            offline=dependencies.is_replay,
            on_event=dependencies.on_event,
            parent_budget=dependencies.parent_budget,
        )
        with run_span(run.id, task=spec.task_name, technique=spec.technique) as span:
            span.finish(result := await self._to_its_end(run))
        return result

    async def _to_its_end(self, run: Run) -> Result:
        self.journal.set_fact("result", None)
        try:
            async with run.delivering(), AsyncExitStack() as stack:
                stack.callback(self._save_task, run)
                winner = await self._work(self._set_up(run, stack))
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
        output_type = self.dependencies.answer_verifier.output_type
        if output_type and result.answer and result.output is not None:
            typed = output_type.model_validate_json(result.answer)
            return result.model_copy(update={"output": typed})
        return result

    def _set_up(self, run: Run, stack: AsyncExitStack) -> Context:
        spec, dependencies = self.spec, self.dependencies
        names = ", ".join(spec.specs[: spec.workers])
        about = f"{spec.task_name} by {spec.technique}" if not spec.patched else "verify"
        about += f" on {names}; up to {spec.budget}" if names else ", by code alone"
        run.emit("started", about, budget=spec.budget, usage=ModelUsage.of(self.journal.charges()))
        if spec.why:
            run.emit("progress", f"Chose {spec.technique}, as {spec.why}.")
        for warning in self.warnings:
            run.warn(warning)

        sandboxes = SandboxManager(
            self.folder, spec.snapshot, spec.sandbox, dependencies.env, run.warn
        )
        stack.callback(sandboxes.close)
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
        stack.push_async_callback(pool.close)
        servers = Servers(dependencies.servers)
        stack.push_async_callback(servers.close)
        repository = None
        if spec.snapshot:
            repository = Repository(self.folder.store(), spec.snapshot, sandboxes.runner)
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

    async def _work(self, ctx: Context) -> Thought:
        if self.spec.patched and self.spec.check:
            return await verify(ctx, self.spec.problem, self.spec.check, self.spec.patched)
        return await self._run_chain(ctx)

    async def _run_chain(self, ctx: Context) -> Thought:
        """Run each task on the answer and the code that the one before it left."""
        first, *later = self.spec.tasks
        done = await self._run_task(ctx, first, None)
        for task in later:
            if not done.sound:
                ctx.warn(f"The chain stopped before {task.name}, with nothing sound to build on.")
                break
            try:
                stage = await self._run_task(ctx.scope(), task, done)
            except ConfigError as why:
                ctx.warn(f"The chain stopped before {task.name}. {why}")
                break
            if not stage.sound and not answer_verdict(stage.answer):
                ctx.warn(f"The chain stopped at {task.name}, which came to nothing sound.")
                break
            done = stage
        return done.answer

    async def _run_task(self, ctx: Context, task: Definition, earlier: _Stage | None) -> _Stage:
        spec, own = self.spec, self.dependencies
        check, parent = spec.check if task.patch_step else None, earlier and earlier.answer
        text, reproduces = spec.problem, spec.suite == check and not task.is_refactoring
        if earlier:
            text = continued(text, work=earlier.ctx.answer(earlier.answer).text)
        failure = FailureContext().with_files(spec.files)
        hooks, is_last = catalogue.restored(task, own.task), task is spec.tasks[-1]
        required = spec.requirements if is_last else spec.requirements.for_subproblem()
        ctx.job = replace(
            ctx.job, task=hooks, failure=failure, is_last_task=is_last, requirements=required
        )
        if spec.snapshot:
            tree = (parent and parent.snapshot) or spec.snapshot.tree
            ctx.job = await collect_context(ctx, tree, spec.problem, None if reproduces else check)
        data = ctx.job.failure.facts | {"stage": task.name}
        problem = ctx.pose(parent, text, snapshot=ctx.job.failure.tree, data=data)

        technique = nested(ctx, own.technique or spec.technique)
        if required.checks_answer:
            found = await until_verified(ctx, problem, technique)
        else:
            found = await technique(ctx, problem)
        verdict = last_verdict(ctx.trajectory(found).path)
        sound = is_answer(found) and (verdict.verified if verdict else not check)
        return _Stage(ctx, found, sound)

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
