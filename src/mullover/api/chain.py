"""Running a spec's tasks, one after another."""

from dataclasses import replace
from typing import NamedTuple

from mullover.api import catalogue
from mullover.api.dependencies import RunDependencies
from mullover.api.spec import RunSpec
from mullover.context import Context, Technique
from mullover.context.context import continued
from mullover.context.job import Job
from mullover.context.repository import FailureContext
from mullover.context.selection import answer_verdict, is_answer, last_verdict
from mullover.core.errors import ConfigError
from mullover.core.thought import Thought
from mullover.repair.baseline import collect_context
from mullover.tasks.definition import Definition
from mullover.tasks.task import Task
from mullover.techniques.base import nested
from mullover.techniques.verifying import until_verified


class _Stage(NamedTuple):
    """What one task of a chain came to."""

    ctx: Context
    answer: Thought
    sound: bool


async def run_chain(ctx: Context, spec: RunSpec, dependencies: RunDependencies) -> Thought:
    """Run each task on the answer and the code that the one before it left."""
    first, *later = spec.tasks
    done = await _run_task(ctx, spec, dependencies, first, None)
    for task in later:
        if not done.sound:
            ctx.warn(f"The chain stopped before {task.name}, with nothing sound to build on.")
            break
        try:
            stage = await _run_task(ctx.scope(), spec, dependencies, task, done)
        except ConfigError as why:
            ctx.warn(f"The chain stopped before {task.name}. {why}")
            break
        if not stage.sound and not answer_verdict(stage.answer):
            ctx.warn(f"The chain stopped at {task.name}, which came to nothing sound.")
            break
        done = stage
    return done.answer


async def _run_task(
    ctx: Context,
    spec: RunSpec,
    dependencies: RunDependencies,
    task: Definition,
    earlier: _Stage | None,
) -> _Stage:
    check = spec.check if task.patch_step else None
    reproduces = spec.suite == check and not task.is_refactoring
    text, parent = spec.problem, earlier and earlier.answer
    if earlier:
        text = continued(text, work=earlier.ctx.answer(earlier.answer).text)
    hooks = catalogue.restored(task, dependencies.task)
    ctx.job = job_for(ctx.job, spec, hooks, is_last=task is spec.tasks[-1])
    if spec.snapshot:
        tree = (parent and parent.snapshot) or spec.snapshot.tree
        ctx.job = await collect_context(ctx, tree, spec.problem, None if reproduces else check)
    data = ctx.job.failure.facts | {"stage": task.name}
    problem = ctx.pose(parent, text, snapshot=ctx.job.failure.tree, data=data)

    found = await run_technique(ctx, problem, nested(ctx, dependencies.technique or spec.technique))
    verdict = last_verdict(ctx.trajectory(found).path)
    sound = is_answer(found) and (verdict.verified if verdict else not check)
    return _Stage(ctx, found, sound)


def job_for(job: Job, spec: RunSpec, task: Task, *, is_last: bool) -> Job:
    required = spec.requirements if is_last else spec.requirements.for_subproblem()
    failure = FailureContext().with_files(spec.files)
    return replace(job, task=task, failure=failure, is_last_task=is_last, requirements=required)


async def run_technique(ctx: Context, problem: Thought, technique: Technique) -> Thought:
    """Run a technique, and hold its answer to the caller's verifier and type."""
    if ctx.job.requirements.checks_answer:
        return await until_verified(ctx, problem, technique)
    return await technique(ctx, problem)
