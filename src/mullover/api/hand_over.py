"""A run whose model may ask for another technique, another task, or the repository.

A hand-over amends the stored spec. Results, views and `apply` read that, so they need not know.
"""

import asyncio
from functools import partial
from pathlib import Path
from typing import Protocol

from mullover.api import catalogue
from mullover.api.chain import job_for, run_chain, run_technique
from mullover.api.dependencies import RunDependencies
from mullover.api.spec import RunSpec
from mullover.context import Context, Technique
from mullover.core.errors import SandboxError
from mullover.core.thought import Thought
from mullover.localization.ci_log import without_ci_noise
from mullover.runtime.runs import RunFolder, home
from mullover.tasks import loading
from mullover.techniques.auto.routes import ROUTES
from mullover.techniques.auto.triage import HandOver, Triage, answer_or_hand_over
from mullover.techniques.base import nested
from mullover.workspace.snapshot import capture


class Amendable(Protocol):
    """The session, as far as a hand-over changes it."""

    folder: RunFolder
    spec: RunSpec
    dependencies: RunDependencies

    def amend(self, **changes: object) -> None: ...

    def open_repository(self, ctx: Context) -> None: ...


async def run_triage(ctx: Context, triage: Triage, session: Amendable) -> Thought:
    """Have the model answer at once, or else do the work that it asks for."""
    ctx.job = job_for(ctx.job, session.spec, catalogue.hooks("custom"), is_last=True)
    problem = ctx.pose(None, triage.problem, data={"stage": "custom"})
    reply = await answer_or_hand_over(ctx, problem, triage)
    if isinstance(reply, Thought):
        return await run_technique(ctx, problem, partial(_given, reply))

    route = ROUTES[reply.route]
    _accept(reply, triage, session)
    ctx.progress(f"Going on with {route.task} by {session.spec.technique}.")
    if route.on_repository and triage.folder:
        # As an effect, so that a replay takes none.
        await ctx.call("snapshot", None, partial(_take_snapshot, triage.folder, session), str)
        session.open_repository(ctx)
    if route.on_repository or route.task != "custom":
        return await run_chain(ctx, session.spec, session.dependencies)
    technique = reply.technique(ctx, session.spec.technique)
    return await run_technique(ctx, problem, partial(_or_direct, technique, session))


async def _given(answer: Thought, ctx: Context, problem: Thought) -> Thought:
    return answer


def _accept(request: HandOver, triage: Triage, session: Amendable) -> None:
    why = ": ".join(filter(None, ["the model asked for it", request.reason]))
    session.amend(technique=triage.routes[request.route], why=why)
    if (name := ROUTES[request.route].task) != session.spec.task_name:  # A resumed run has it.
        task = loading.load(name)
        problem = without_ci_noise(triage.problem) if task.on_code else triage.problem
        session.amend(tasks=(task,), problem=problem)


async def _take_snapshot(folder: Path, session: Amendable) -> str:
    """Take the snapshot that the run began without, and file the run under its repository."""
    if not (snapshot := session.spec.snapshot):
        snapshot = await asyncio.to_thread(capture, folder, session.folder.store(), home=home())
        session.folder.set_repository(snapshot.root)
        session.amend(snapshot=snapshot)
    return snapshot.tree


async def _or_direct(
    technique: Technique, session: Amendable, ctx: Context, problem: Thought
) -> Thought:
    """Run the technique and, if it fails, answer directly: the user asked only for an answer."""
    try:
        if (found := await technique(ctx, problem)) is not problem:
            return found
    except SandboxError as error:
        ctx.warn(str(error))
    why = f"{session.spec.technique}, which the model asked for, came to nothing"
    ctx.warn(f"The answer is the model's alone, as {why}.")
    session.amend(technique="direct", why=why)
    return await nested(ctx, "direct")(ctx, problem)
