"""A model's opinion, for what no check can settle. No judge is told who wrote a thought."""

from collections.abc import Sequence

from mullover.context import Context, user
from mullover.context.output import STRING, Reply, Schema, Text, one_of
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.tasks.task import overrides
from mullover.tasks.templates import prompts_beside

# To lose a vote is not to be wrong, so the losers stay above the threshold for backtracking.
WON, LOST = 1.0, 0.3
VOTE_DOUBT = 0.5
_prompt = prompts_beside(__file__)


class Judgement(Reply):
    verdict: Text = ""
    reason: Text = ""


class Ballot(Reply):
    vote: int


async def value(ctx: Context, thought: Thought, sample: int = 0) -> Thought:
    """Add one opinion to the thought. One that cannot be parsed leaves its score as it was."""
    task, definition = ctx.job.task, ctx.job.definition
    judge = ctx.job.judge_of(thought, sample)
    reason = _reason_key(judge)
    rubric, verdicts = list(definition.rubric) if reason else [], definition.ladder
    marks: dict[str, Schema] = dict.fromkeys(rubric, one_of(range(11)))
    form = _prompt("verdict", verdicts=verdicts, rubric=rubric, reason=reason)
    # A subclass that parses replies its own way also says, in its prompt, what they look like.
    stock = not overrides(task, "read_value")

    def parse(reply: str) -> tuple[float, str]:
        score = task.read_value(reply)
        if score is None or not 0 <= score <= 1:
            raise ParseError("That gives no verdict that can be read. Reply in the form asked for.")
        return score, _reason(reply)

    question = [user(task.value_prompt(*ctx.trajectory(thought)), form if stock else "")]
    schema = Judgement.shape(reason | marks, verdict=one_of(verdicts), reason=None)
    try:
        reply = await ctx.ask(
            thought,
            question,
            parse,
            model=judge,
            schema=schema if stock else None,
            varied=sample > 0,
            free_retries=0,  # a search can do without a verdict
        )
    except ParseError as error:
        return unscored(ctx, thought, judge, error)
    score, why = reply.value
    return ctx.assess(thought, score, "judge", why, reply.model)


async def vote(ctx: Context, thoughts: Sequence[Thought], ballot: int = 0) -> list[Thought]:
    """Hold one vote among the thoughts. Judges favour a position, so each ballot is shuffled."""
    task, count = ctx.job.task, len(thoughts)
    shown = ctx.random().sample(thoughts, count)
    one_author = len({thought.model for thought in thoughts}) == 1
    judge = ctx.job.judge_of(thoughts[0] if one_author else None, ballot)
    form = _prompt("ballot", count=count, reason=_reason_key(judge))
    stock = not overrides(task, "read_vote")

    def parse(reply: str) -> tuple[Thought, str]:
        index = task.read_vote(reply, count)
        if index is None or not 0 <= index < count:
            raise ParseError(f"Give the number of one candidate, from 1 to {count}.")
        return shown[index], _reason(reply)

    trajectories = [ctx.trajectory(thought) for thought in shown]
    asked = task.vote_prompt(trajectories[0].problem, [one.path for one in trajectories])
    question = [user(asked, form if stock else "")]
    schema = Ballot.shape(_reason_key(judge), vote=one_of(range(1, count + 1))) if stock else None
    try:
        reply = await ctx.ask(
            thoughts[0], question, parse, model=judge, schema=schema, free_retries=0
        )
    except ParseError as error:
        return [unscored(ctx, thought, judge, error) for thought in thoughts]
    winner, why = reply.value
    return [
        ctx.assess(thought, WON, "vote", why, reply.model)
        if thought is winner
        else ctx.assess(thought, LOST, "vote", f"lost to {winner.id}", reply.model)
        for thought in thoughts
    ]


def unscored(ctx: Context, thought: Thought, judge: ModelRef, error: Exception) -> Thought:
    ctx.warn(f"Some verdicts of {judge.name} could not be read, and count as unscored.")
    return ctx.assess(thought, None, "judge", str(error), judge.name)


def _reason_key(judge: ModelRef) -> dict[str, Schema]:
    """Ask only an able judge for a reason. A poor one's takes ten times as long as its verdict."""
    return {"reason": STRING} if judge.profile.can_judge else {}


def _reason(reply: str) -> str:
    try:
        judgement = Judgement.parse(reply)
    except ParseError:
        return headline(reply, 300)
    return judgement.reason or judgement.verdict
