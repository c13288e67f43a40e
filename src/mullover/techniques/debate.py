"""Debate (Du et al., 2023), decided by the strength of the arguments and not by a head count."""

import re
from functools import partial
from typing import Any

from pydantic import Field

from mullover.core.thought import Link, Thought
from mullover.runtime import replies, schemas
from mullover.runtime.panel import Said
from mullover.runtime.replies import Unreadable
from mullover.search.board import Board
from mullover.search.context import Context
from mullover.techniques.base import Builtin

_STANDING = 0.2
"""An objection that is at least this strong has not been answered."""


class Debate(Builtin):
    sides: int = Field(3, ge=2, le=12)
    """How many debaters there are. They take the models, and the views, in turn."""
    rounds: int = Field(2, ge=0, le=10)
    """The most rounds after the opening one."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        board = Board(ctx, problem)
        for _ in range(1 + self.rounds):
            seen = list(board.posts)  # all speak at once, to the board as it stood
            speak = partial(_speak, problem=problem, seen=seen)
            for said in await ctx.gather(partial(speak, side=side) for side in range(self.sides)):
                for post in said.value:
                    _post(board, seen, post, said)
            if board.posts == seen:
                break
        return _decide(ctx, problem, board) if board.posts else problem


async def _speak(
    ctx: Context, problem: Thought, seen: list[Thought], side: int
) -> Said[list[dict[str, Any]]]:
    """An opening position, or else answers to the board. A debater who cannot speak passes."""
    seat = ctx.job.writers[side % len(ctx.job.writers)]
    words = partial(schemas.sentence, small=seat.abilities.small)
    grounds = {"argument": words(240), "evidence": words(120)}
    schema = schemas.record("opening", {"position": words(80), **grounds})
    if seen:
        aim = {"target": schemas.one_of(list(range(1, len(seen) + 1)))}
        post = schemas.record(
            "post", aim | {"stance": schemas.one_of(["support", "refute"])} | grounds
        )
        schema = schemas.record(
            "posts", {"posts": schemas.many(post, maxItems=1 if seat.abilities.small else 3)}
        )

    def read(reply: str) -> list[dict[str, Any]]:
        found = replies.json_object(reply, schema["properties"])
        if not seen and not replies.prose(found.get("position")):
            raise Unreadable('State your "position".')
        return replies.objects(found.get("posts"))[:3] if seen else [found]

    numbers = {post.id: number for number, post in enumerate(seen, 1)}
    question = ctx.prompt("debate", posts=seen, numbers=numbers, side=side)
    with ctx.until_spent():
        try:
            return await ctx.ask(problem, question, read, model=seat, schema=schema, varied=True)
        except Unreadable:
            ctx.warn(f"Some posts of {seat.name} could not be read, and were left out.")
    return Said([], seat.name)


def _post(board: Board, seen: list[Thought], post: dict[str, Any], said: Said[Any]) -> None:
    keys = ("position", "target", "stance", "argument", "evidence")
    position, number, stance, text, grounds = (replies.prose(post.get(key)) for key in keys)
    targets = {str(n): target for n, target in enumerate(seen, 1)}
    target = targets.get(number.strip("#. ")) if seen else board.claim(position, said)
    refutes = bool(seen and re.match("refut|attack|oppos|against|rebut", stance, re.I))
    if target and text and (refutes or not seen or re.match("support|for|agree", stance, re.I)):
        board.argue("refutes" if refutes else "supports", target, text, grounds, said)
    elif seen:
        board.ctx.warn("Some posts had no clear target or stance, and were left out.")


def _decide(ctx: Context, problem: Thought, board: Board) -> Thought:
    graph, posts = board.graph(), {post.id: post for post in board.posts}
    strength = {name: round(value, 3) for name, value in graph.strengths().items()}
    for name, post in posts.items():
        ctx.assess(post, max(strength[name], 0.001), "vote", "its strength in the debate")
    winner, *rivals = graph.ranking(board.positions)
    cluster = graph.behind(winner)
    objections = [
        name
        for name in posts
        if name not in rivals
        and strength[name] >= _STANDING
        and any((name, member) in graph.attacks for member in (winner, *cluster))
    ]
    outcome = {
        "positions": {posts[name].text: strength[name] for name in (winner, *rivals)},
        "supporters": [posts[name].text for name in cluster],
        "objections": [posts[name].text for name in objections],
        "margin": round(strength[winner] - strength[rivals[0]], 3) if rivals else None,
        "pivots": [posts[name].text for name in graph.pivots(board.positions)],
    }
    answer = ctx.add(
        posts[winner],
        "answer",
        ctx.prompt("ruling", **outcome),
        links=tuple(Link(relation="refutes", target=rival) for rival in rivals),
        evidence=tuple(item for name in cluster for item in posts[name].evidence),
        data={"answer": posts[winner].text if len(posts[winner].text) <= 80 else None},
    )
    return ctx.report(answer, **outcome)
