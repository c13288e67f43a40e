"""What comes before and after a search: a test to search against, a plan, and the last steps."""

from mullover.context import Context
from mullover.context.selection import is_verified
from mullover.core.budget import Exhausted
from mullover.core.check import CheckSpec
from mullover.core.errors import ConfigError, ProviderError
from mullover.core.thought import Evidence, Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import ParseError
from mullover.search.proposers import narrow, open_ended
from mullover.search.proposers.order import ExpansionRequest
from mullover.tasks import loading, planning
from mullover.tasks.definition import Step
from mullover.tasks.task import Task, redefined
from mullover.verification import is_test
from mullover.workspace.edits import Edit, EditError

_TEST = dict.fromkeys(("path", "content", "command"), schemas.TEXT)
_TEST_TRIES = 2
_TEST_SECONDS = 60


async def reproduce(ctx: Context, problem: Thought) -> tuple[Context, Thought]:
    """The context and the problem with a model's failing test as their check; else as they were."""
    code, complaint = ctx.job.code, ""
    base = problem.snapshot or code.snapshot.tree
    for _ in range(_TEST_TRIES):
        tests = [path for path in code.store.files(base) if is_test(path)][:5]
        where = code.snapshot.subfolder
        question = ctx.prompt("reproduce", tests=tests, subfolder=where, complaint=complaint)
        try:
            said = await ctx.ask(
                problem, question, _read_test, schema=schemas.record("test", _TEST)
            )
            path, content, command = said.value
            tree = code.edit(base, [Edit(path, "", content)])
            check = CheckSpec(command=command, protect=(path,), timeout=_TEST_SECONDS)
            case = await code.collect_context(ctx, tree, problem.text, check)
        except (ParseError, EditError, ConfigError) as fault:
            complaint = str(fault)
            continue
        ctx.warn("A model wrote the test, so passing it proves little. Give --check to verify.")
        test = Evidence(kind="test", source=path, text=content)
        fields = {"model": said.model, "snapshot": tree, "evidence": (test,), "data": case.facts}
        ctx = ctx.about(case=case.naming(ctx.job.case.localization.files))
        return ctx, ctx.pose(problem, problem.text, **fields)
    ctx.warn("No test reproduced the problem, so nothing checks the patch. Give --check to verify.")
    return ctx, problem


def _read_test(reply: str) -> list[str]:
    found = replies.json_object(reply, _TEST)
    if not all(isinstance(found.get(key), str) and found[key] for key in _TEST):
        raise ParseError(f"Fill in all of the keys {', '.join(_TEST)}.")
    return [found[key].replace("\0", "") for key in _TEST]


async def plan(ctx: Context, problem: Thought) -> tuple[Context, Thought]:
    """The context and the problem with the steps that a model plans; else as they were."""
    form = planning.PlanSchema(ctx.job.definition, small=ctx.job.lead.abilities.small)
    try:
        said = await ctx.ask(problem, form.question, form.read, schema=form.schema)
    except ParseError as why:
        ctx.warn(f"The model gave no usable plan, so the task's own steps are taken. {why}")
        return ctx, problem
    ctx.progress("The plan: " + ", ".join(step.heading for step in said.value.steps))
    ctx = ctx.about(task=redefined(ctx.job.task, said.value))
    posed = ctx.pose(problem, problem.text, model=said.model)
    return ctx, ctx.report(posed, plan=loading.as_file(said.value))


async def finish(ctx: Context, winner: Thought) -> Thought:
    """Write the steps that are left, for the winner alone."""
    job = ctx.job
    try:
        if is_verified(winner) and all(map(job.narrowly, job.workers)):
            return await narrow.explain(ctx, winner, job.lead)
        for _ in job.definition.steps:
            if not (step := _step_after(ctx, winner)):
                break
            (seat,) = job.seats(1, mix=step.mix)
            written = await open_ended.propose(ctx, ExpansionRequest(winner), step, seat, [0])
            if written[0].score != 0 and job.task.check(*ctx.trajectory(written[0])) == 0:
                written[0] = ctx.assess(written[0], 0, "check", "by the task's own check")
            if written[0].score == 0:
                ctx.warn(f"The step {step.heading!r} and any after it could not be written.")
                return winner if job.checked else ctx.report(winner, unsolved=True)
            winner = written[0]
    except (Exhausted, ProviderError, ParseError) as why:
        if not any(map(is_verified, ctx.trajectory(winner).path)):
            raise
        ctx.warn(f"The patch is verified, but the write-up was left out. {why}")
    return winner


def _step_after(ctx: Context, thought: Thought) -> Step | None:
    task, trajectory = ctx.job.task, ctx.trajectory(thought)
    name = task.current_step(*trajectory)
    if name == thought.kind:  # a step that may repeat has had its turn
        name = None if task.is_goal(*trajectory) else Task.current_step(task, *trajectory)
    return None if name is None else ctx.job.definition.step(name)
