"""A model's opinion, for what no check can settle. No judge is told who wrote a thought."""

from collections.abc import Sequence

from mullover.context import Context, user
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.tasks.task import replaces

# To lose a vote is not to be wrong, so the losers stay above the threshold for turning back.
WON, LOST = 1.0, 0.3
VOTE_DOUBT = 0.5
_ONCE_MORE = {"glitches": 0}  # a search can do without a verdict


async def value(ctx: Context, thought: Thought, sample: int = 0) -> Thought:
    """The thought with one more opinion. One that cannot be read leaves its score as it was."""
    task, definition = ctx.job.task, ctx.job.definition
    seat = ctx.job.judge_of(thought, sample)
    # A small model's reasons and marks take ten times as long as its verdict, and say no more.
    full = not seat.abilities.small
    rubric, verdicts = list(definition.rubric) if full else [], definition.ladder
    marks = dict.fromkeys(rubric, schemas.one_of(list(range(11))))
    fields = _reason_field(seat) | marks | {"verdict": schemas.one_of(verdicts)}
    form = ctx.prompt("verdict", verdicts=verdicts, rubric=rubric, reason=full)
    # A subclass that reads replies its own way also says, in its prompt, what they look like.
    stock = not replaces(task, "read_value")

    def read(reply: str) -> tuple[float, str]:
        score = task.read_value(reply)
        if score is None or not 0 <= score <= 1:
            raise ParseError("That gives no verdict that can be read. Reply in the form asked for.")
        return score, _reason(reply)

    question = [user(task.value_prompt(*ctx.trajectory(thought)), form if stock else "")]
    schema = schemas.record("judgement", fields) if stock else None
    try:
        said = await ctx.ask(
            thought, question, read, model=seat, schema=schema, varied=sample > 0, **_ONCE_MORE
        )
    except ParseError as complaint:
        return _unscored(ctx, thought, seat, complaint)
    score, why = said.value
    return ctx.assess(thought, score, "judge", why, said.model)


async def vote(ctx: Context, thoughts: Sequence[Thought], ballot: int = 0) -> list[Thought]:
    """The thoughts after one vote among them. Judges favour a place, so each ballot is shuffled."""
    task, count = ctx.job.task, len(thoughts)
    shown = ctx.random().sample(thoughts, count)
    one_author = len({thought.model for thought in thoughts}) == 1
    seat = ctx.job.judge_of(thoughts[0] if one_author else None, ballot)
    fields = _reason_field(seat) | {"vote": schemas.one_of(list(range(1, count + 1)))}
    form = ctx.prompt("ballot", count=count, reason=not seat.abilities.small)
    stock = not replaces(task, "read_vote")

    def read(reply: str) -> tuple[Thought, str]:
        index = task.read_vote(reply, count)
        if index is None or not 0 <= index < count:
            raise ParseError(f"Give the number of one candidate, from 1 to {count}.")
        return shown[index], _reason(reply)

    trails = [ctx.trajectory(thought) for thought in shown]
    asked = task.vote_prompt(trails[0].problem, [trajectory.path for trajectory in trails])
    question = [user(asked, form if stock else "")]
    schema = schemas.record("ballot", fields) if stock else None
    try:
        said = await ctx.ask(thoughts[0], question, read, model=seat, schema=schema, **_ONCE_MORE)
    except ParseError as complaint:
        return [_unscored(ctx, thought, seat, complaint) for thought in thoughts]
    winner, why = said.value
    return [
        ctx.assess(thought, WON, "vote", why, said.model)
        if thought is winner
        else ctx.assess(thought, LOST, "vote", f"lost to {winner.id}", said.model)
        for thought in thoughts
    ]


def _unscored(ctx: Context, thought: Thought, seat: ModelRef, complaint: Exception) -> Thought:
    ctx.warn(f"Some verdicts of {seat.name} could not be read, and count as unscored.")
    return ctx.assess(thought, None, "judge", str(complaint), seat.name)


def _reason_field(seat: ModelRef) -> dict[str, schemas.Schema]:
    return {} if seat.abilities.small else {"reason": schemas.TEXT}


def _reason(reply: str) -> str:
    try:
        found = replies.json_object(reply, ["reason", "verdict"])
        return replies.prose(found.get("reason") or found.get("verdict"))
    except ParseError:
        return headline(reply, 300)
