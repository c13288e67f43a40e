"""An advocate's turn: what is asked of it, and how its posts are parsed."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from mullover.context import Context, user
from mullover.context.output import Hint, Items, Reply, Text, one_of
from mullover.core.thought import Thought
from mullover.runtime.pool import ModelRef, ParsedReply
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.debate.board import Board, Point, Relation

_OPENING_POSTS, _LATER_POSTS = 4, 3
_STANCES: dict[Relation, str] = {
    "supports": "support|for|agree",
    "refutes": "refut|attack|oppos|against|rebut",
}
_prompt = prompts_beside(__file__)


class Aim(Reply):
    target: Text = ""
    stance: Annotated[Text, one_of(["support", "refute"])] = ""


class Response(Point, Aim, title="post"):
    """The aim comes first in the schema, since pydantic takes the last base's fields first."""


class Responses(Reply, title="posts"):
    posts: Items[Response]


@dataclass(frozen=True)
class Post:
    target: Thought
    relation: Relation
    point: Point
    reply: ParsedReply[Any]


async def speak(ctx: Context, board: Board, side: int, round_: int) -> list[Post]:
    """Return the posts of one position's advocate. An unusable reply is a pass."""
    model = ctx.job.writers[side % len(ctx.job.writers)]
    ask = _one_point if model.profile.is_guided else _case
    with ctx.until_spent():
        try:
            posts = await ask(ctx, board, side, round_, model)
        except ParseError:
            posts = [None]
        if not all(posts):
            ctx.warn(f"Some posts of {model.name} could not be read, and were left out.")
        return list(filter(None, posts))
    return []


async def _case(
    ctx: Context, board: Board, side: int, round_: int, model: ModelRef
) -> list[Post | None]:
    most = _LATER_POSTS if round_ else _OPENING_POSTS
    own = {"number": side + 1, "position": board.positions[side].text}
    question = user(str(board), _prompt("advocate", opening=not round_, most=most, **own))
    targets = one_of(range(1, len(board.posts) + 1))
    schema = Responses.shape(posts=Hint(maxItems=most), target=targets)
    reply = await ctx.ask(board.problem, [question], Responses, model=model, schema=schema)
    return [_post(response, board, reply) for response in reply.value.posts[:most]]


async def _one_point(
    ctx: Context, board: Board, side: int, round_: int, model: ModelRef
) -> list[Post | None]:
    """Ask for one reason: for its own position at first, and then against each rival in turn."""
    positions = board.positions
    step = round_ and 1 + (round_ - 1) % (len(positions) - 1)
    target = positions[(side + step) % len(positions)]
    question = _prompt("point", position=target.text, opening=not round_)
    reply = await ctx.ask(board.problem, question, Point, model=model, varied=True)
    return [Post(target, "refutes" if round_ else "supports", reply.value, reply)]


def _post(response: Response, board: Board, reply: ParsedReply[Any]) -> Post | None:
    target = board.numbered(response.target)
    for relation, words in _STANCES.items():
        if target and re.match(words, response.stance, re.I):
            return Post(target, relation, response, reply)
    return None
