"""What comes before and after a search: a test to search against, a first try, the last steps."""

from dataclasses import replace
from functools import partial

from mullover.core.budget import Exhausted
from mullover.core.check import CheckSpec
from mullover.core.errors import ConfigError, ProviderError
from mullover.core.thought import Evidence, Thought
from mullover.runtime import replies, schemas
from mullover.runtime.context import Context
from mullover.runtime.replies import Unreadable
from mullover.search.job import Job, Trail, user
from mullover.search.proposers import narrow, open_ended
from mullover.search.proposers.order import Order
from mullover.search.standing import is_verified
from mullover.tasks.definition import Step
from mullover.workspace.checks import is_test
from mullover.workspace.edits import Edit, Refused

_TEST = dict.fromkeys(("path", "content", "command"), schemas.TEXT)
_TEST_TRIES = 2
_TEST_SECONDS = 60


async def reproduce(ctx: Context, job: Job, problem: Thought) -> tuple[Job, Thought]:
    """The job and the problem with a model's failing test as their check; else as they were."""
    base, complaint = job.code.snapshot.tree, ""
    for _ in range(_TEST_TRIES):
        question = job.definition.render(
            "reproduce",
            tests=[path for path in job.code.store.files(base) if is_test(path)][:5],
            subfolder=job.code.snapshot.subfolder,
            complaint=complaint,
        )
        ask = partial(job.ask, ctx, job.workers[0], problem.text, [user(question)])
        try:
            said = await ask(_read_test, schema=schemas.record("test", _TEST))
            path, content, command = said.value
            tree = job.code.edit(base, [Edit(path, "", content)])
            check = CheckSpec(command=command, protect=(path,), timeout=_TEST_SECONDS)
            case = await job.code.survey(ctx, tree, problem.text, check)
        except (Unreadable, Refused, ConfigError) as fault:
            complaint = str(fault)
            continue
        ctx.warn("A model wrote the test, so passing it proves little. Give --check to verify.")
        test = Evidence(kind="test", source=path, text=content)
        fields = {"model": said.model, "snapshot": tree, "evidence": (test,), "data": case.facts}
        case = case.naming(job.case.findings.files)
        return replace(job, case=case), ctx.add(problem, "problem", problem.text, **fields)
    ctx.warn("No test reproduced the problem, so nothing checks the patch. Give --check to verify.")
    return job, problem


def _read_test(reply: str) -> list[str]:
    found = replies.json_object(reply, _TEST)
    if not all(isinstance(found.get(key), str) and found[key] for key in _TEST):
        raise Unreadable(f"Fill in all of the keys {', '.join(_TEST)}.")
    return [found[key].replace("\0", "") for key in _TEST]


async def first_try(ctx: Context, job: Job, problem: Thought) -> Thought:
    """One call that goes straight to a patch."""
    task, seat = job.definition, job.workers[0]
    step = task.patch_step or task.steps[-1].model_copy(update={"proof": "patch"})
    if job.narrowly(seat):
        return (await narrow.mend(ctx, job, problem, step, seat, attempt=0))[0]
    # It skips the earlier steps, so it states the first one's finding along with its own.
    finding = dict(list(task.steps[0].fields.items())[:1])
    step = step.model_copy(update={"fields": finding | step.fields})
    return (await open_ended.propose(ctx, job, Order(problem, depth=0), step, seat, [0]))[0]


async def finish(ctx: Context, job: Job, winner: Thought) -> Thought:
    """Write the steps that are left, for the winner alone."""
    try:
        if is_verified(winner) and all(map(job.narrowly, job.workers)):
            return await narrow.explain(ctx, job, winner, job.workers[0])
        for _ in job.definition.steps:
            if not (step := _step_after(ctx, job, winner)):
                break
            (seat,) = job.seats(step, 1)
            order = Order(winner, depth=0)
            (written,) = await open_ended.propose(ctx, job, order, step, seat, [0])
            if written.score == 0:
                ctx.warn(f"The step {step.heading!r} and any after it could not be written.")
                break
            winner = written
    except (Exhausted, ProviderError, Unreadable) as why:
        if not any(map(is_verified, ctx.lineage(winner))):
            raise
        ctx.warn(f"The patch is verified, but the write-up was left out. {why}")
    return winner


def _step_after(ctx: Context, job: Job, thought: Thought) -> Step | None:
    name = job.task.current_step(*Trail.of(ctx.lineage(thought)))
    return job.definition.step(name) if name else None
