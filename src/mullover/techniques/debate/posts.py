"""A debater's turn: what is asked of it, and how its posts are parsed."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from mullover.context import Context
from mullover.context.output import Hint, Items, Reply, Text, bounded, one_of, sentence
from mullover.core.thought import Thought
from mullover.runtime.pool import ModelRef, ParsedReply
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside

_MOST_POSTS = 3
_STANCES: dict[Literal["supports", "refutes"], str] = {
    "supports": "support|for|agree",
    "refutes": "refut|attack|oppos|against|rebut",
}
_prompt = prompts_beside(__file__)


class Statement(Reply, title="opening"):
    position: Annotated[Text, sentence(80)]
    argument: Annotated[Text, sentence(240)] = ""
    evidence: Annotated[Text, sentence(120)] = ""

    def model_post_init(self, _: object) -> None:
        if not self.position:
            raise ParseError('State your "position".')


class Response(Reply, title="post"):
    target: Text = ""
    stance: Annotated[Text, one_of(["support", "refute"])] = ""
    argument: Annotated[Text, sentence(240)] = ""
    evidence: Annotated[Text, sentence(120)] = ""


class Responses(Reply, title="posts"):
    posts: Annotated[Items[Response], Hint(maxItems=_MOST_POSTS), bounded(maxItems=1)]


@dataclass(frozen=True)
class Post:
    target: Thought | str
    """What is on the board already, or else the debater's own position."""
    relation: Literal["supports", "refutes"]
    argument: str
    evidence: str
    reply: ParsedReply[Any]


async def speak(ctx: Context, problem: Thought, board: list[Thought], side: int) -> list[Post]:
    """Return an opening position, or responses to the board. An unusable reply is a pass."""
    model = ctx.job.writers[side % len(ctx.job.writers)]
    with ctx.until_spent():
        try:
            posts = await _ask(ctx, problem, board, side, model)
        except ParseError:
            posts = [None]
        if not all(posts):
            ctx.warn(f"Some posts of {model.name} could not be read, and were left out.")
        return list(filter(None, posts))
    return []


async def _ask(
    ctx: Context, problem: Thought, board: list[Thought], side: int, model: ModelRef
) -> list[Post | None]:
    numbers = {post.id: number for number, post in enumerate(board, 1)}
    question = _prompt("debate", posts=board, numbers=numbers, side=side)
    if not board:
        first = await ctx.ask(problem, question, Statement, model=model, varied=True)
        stated = first.value
        return [Post(stated.position, "supports", stated.argument, stated.evidence, first)]
    schema = Responses.shape(target=one_of(numbers.values()))
    reply = await ctx.ask(problem, question, Responses, model=model, schema=schema, varied=True)
    return [_post(response, board, reply) for response in reply.value.posts[:_MOST_POSTS]]


def _post(response: Response, board: list[Thought], reply: ParsedReply[Any]) -> Post | None:
    target = {str(n): post for n, post in enumerate(board, 1)}.get(response.target.strip("#. "))
    for relation, words in _STANCES.items():
        if target and re.match(words, response.stance, re.I):
            return Post(target, relation, response.argument, response.evidence, reply)
    return None
