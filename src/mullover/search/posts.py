"""A debater's turn: what is asked of it, and how its posts are read."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from mullover.context import Context
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.pool import ParsedReply
from mullover.runtime.replies import ParseError

_MOST_POSTS = 3
_STANCES: dict[Literal["supports", "refutes"], str] = {
    "supports": "support|for|agree",
    "refutes": "refut|attack|oppos|against|rebut",
}


@dataclass(frozen=True)
class Post:
    target: Thought | str
    """What is on the board already, or else the debater's own position."""
    relation: Literal["supports", "refutes"]
    argument: str
    evidence: str
    said: ParsedReply[Any]
    """The reply that it came in."""


async def speak(ctx: Context, problem: Thought, board: list[Thought], side: int) -> list[Post]:
    """An opening position, or else answers to the board. A debater who cannot speak passes."""
    seat = ctx.job.writers[side % len(ctx.job.writers)]
    numbers = {post.id: number for number, post in enumerate(board, 1)}
    question = ctx.prompt("debate", posts=board, numbers=numbers, side=side)
    read, schema = _read_posts if board else _read_opening, _schema(board, seat.abilities.small)
    with ctx.until_spent():
        try:
            said = await ctx.ask(problem, question, read, model=seat, schema=schema, varied=True)
        except ParseError:
            posts: list[Post | None] = [None]
        else:
            posts = [_post(item, board, said) for item in said.value]
        if not all(posts):
            ctx.warn(f"Some posts of {seat.name} could not be read, and were left out.")
        return list(filter(None, posts))
    return []


def _schema(board: list[Thought], small: bool) -> schemas.Schema:
    words = partial(schemas.sentence, small=small)
    grounds = {"argument": words(240), "evidence": words(120)}
    if not board:
        return schemas.record("opening", {"position": words(80), **grounds})
    target = schemas.one_of(list(range(1, len(board) + 1)))
    aim = {"target": target, "stance": schemas.one_of(["support", "refute"])}
    listed = schemas.many(
        schemas.record("post", aim | grounds), maxItems=1 if small else _MOST_POSTS
    )
    return schemas.record("posts", {"posts": listed})


def _read_opening(reply: str) -> list[dict[str, Any]]:
    found = replies.json_object(reply, ["position"])
    if not replies.prose(found["position"]):
        raise ParseError('State your "position".')
    return [found | {"stance": "support"}]


def _read_posts(reply: str) -> list[dict[str, Any]]:
    return replies.objects(replies.json_object(reply, ["posts"])["posts"])[:_MOST_POSTS]


def _post(item: dict[str, Any], board: list[Thought], said: ParsedReply[Any]) -> Post | None:
    keys = ("position", "target", "stance", "argument", "evidence")
    position, number, stance, argument, evidence = (replies.prose(item.get(key)) for key in keys)
    numbered = {str(n): thought for n, thought in enumerate(board, 1)}
    target = numbered.get(number.strip("#. ")) if board else position
    relation = next((r for r, words in _STANCES.items() if re.match(words, stance, re.I)), None)
    return Post(target, relation, argument, evidence, said) if target and relation else None
