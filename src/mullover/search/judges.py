"""A model's opinion of a thought, for what no check can settle."""

from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.context import Context
from mullover.runtime.replies import Unreadable
from mullover.search.job import Job, Trail, user
from mullover.tasks.task import Task


async def value(ctx: Context, job: Job, thought: Thought, sample: int = 0) -> Thought:
    """The thought with one more opinion. One that cannot be read leaves it as it was."""
    trail, task = Trail.of(ctx.lineage(thought)), job.definition
    seat = job.judge_of(thought, sample)
    form, schema = "", None
    # A subclass that reads replies its own way also says, in its prompt, what they look like.
    if type(job.task).read_value is Task.read_value:
        verdicts = sorted(task.verdicts, key=task.verdicts.__getitem__)
        form = task.render("verdict", verdicts=verdicts, rubric=list(task.rubric))
        marks = dict.fromkeys(task.rubric, schemas.one_of(list(range(11))))
        reason = schemas.brief(200) if seat.abilities.small else schemas.TEXT
        verdict = schemas.one_of(verdicts)
        schema = schemas.record("judgement", {"reason": reason, **marks, "verdict": verdict})

    def read(reply: str) -> tuple[float, str]:
        score = job.task.read_value(reply)
        if score is None or not 0 <= score <= 1:
            raise Unreadable("That gives no verdict that can be read. Reply in the form asked for.")
        return score, _reason(reply)

    question = user(job.task.value_prompt(*trail), form)
    try:
        said = await job.ask(ctx, seat, trail.problem, [question], read, schema=schema)
    except Unreadable as complaint:
        ctx.warn(f"Some verdicts of {seat.name} could not be read, and count as unscored.")
        return ctx.assess(thought, None, "judge", str(complaint), seat.name)
    score, why = said.value
    return ctx.assess(thought, score, "judge", why, said.model)


def _reason(reply: str) -> str:
    try:
        return str(replies.json_object(reply, ["reason"])["reason"])
    except Unreadable:
        return headline(reply, 300)
