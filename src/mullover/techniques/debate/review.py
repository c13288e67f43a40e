"""The judge's review: which posts mean the same, what each argument is worth, and what is best."""

from dataclasses import dataclass, replace
from typing import Annotated

from mullover.context import Context, user
from mullover.context.output import Flag, Hint, Items, Reply, Text, one_of
from mullover.core.model import Message
from mullover.core.thought import Thought
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.debate.board import Board

_WEIGHTS = {"decisive": 1.5, "material": 1, "minor": 0.4, "wrong": 0}
_prompt = prompts_beside(__file__)

_Number = Annotated[Text, Hint(type="integer")]


class Repeat(Reply):
    number: _Number = ""
    same_as: _Number = ""


class Finding(Reply):
    number: _Number = ""
    correction: Text = ""
    evidence_bears: Flag = False
    weight: Annotated[Text, one_of(_WEIGHTS)] = ""


class ReviewReply(Reply, title="review"):
    repeats: Items[Repeat] = []
    arguments: Items[Finding] = []
    analysis: Text = ""
    best: _Number


@dataclass(frozen=True)
class Review:
    turns: tuple[Message, ...]
    """The conversation so far, which the ruling continues."""
    best: Thought | None = None


async def review(ctx: Context, board: Board, judge: ModelRef) -> Review:
    """Have the judge merge and weigh what is on the board. Without a reply, it stays as it is."""
    question = user(str(board), _prompt("review"))
    schema = ReviewReply.shape(best=one_of(range(1, len(board.positions) + 1)))
    with ctx.until_spent():
        try:
            reply = await ctx.ask(
                board.problem, [question], ReviewReply, model=judge, schema=schema
            )
        except ParseError:
            ctx.warn("The judge's review was unreadable, so only code has weighed the arguments.")
        else:
            _apply(reply.value, board)
            return Review((question, *reply.turns), board.position(reply.value.best))
    return Review((user(str(board)),))


def _apply(found: ReviewReply, board: Board) -> None:
    for repeat in found.repeats:
        first, second = board.numbered(repeat.same_as), board.numbered(repeat.number)
        if first and second:
            board.merge(first, second)
    for finding in found.arguments:
        if (post := board.numbered(finding.number)) and (grounds := board.grounds.get(post.id)):
            weight = _WEIGHTS.get(finding.weight.lower(), 1)
            board.grounds[post.id] = replace(
                grounds, relevant=finding.evidence_bears, weight=weight
            )
