"""Debate (Du et al., 2023), decided by the strength of the arguments and not by a head count."""

from functools import partial
from itertools import chain

from pydantic import Field

from mullover.context import Context
from mullover.core.thought import Link, Thought
from mullover.tasks.templates import prompts_beside
from mullover.techniques.base import Builtin
from mullover.techniques.debate.board import Board
from mullover.techniques.debate.posts import speak

_UNANSWERED = 0.2
"""An objection that is at least this strong has not been answered."""
_prompt = prompts_beside(__file__)


class Debate(Builtin):
    sides: int = Field(3, ge=2, le=12)
    """How many debaters there are. They take the models, and the views, in turn."""
    rounds: int = Field(2, ge=0, le=10)
    """The most rounds after the opening one."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        board = Board(ctx, problem)
        for _ in range(1 + self.rounds):
            seen = list(board.posts)  # all speak at once, to the board as it stood
            turn = partial(speak, problem=problem, board=seen)
            turns = await ctx.gather(partial(turn, side=side) for side in range(self.sides))
            for post in chain.from_iterable(turns):
                board.add(post)
            if board.posts == seen:
                break
        return _decide(ctx, board) if board.posts else problem


def _decide(ctx: Context, board: Board) -> Thought:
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
        and strength[name] >= _UNANSWERED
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
        _prompt("ruling", **outcome),
        links=tuple(Link(relation="refutes", target=rival) for rival in rivals),
        evidence=tuple(item for name in cluster for item in posts[name].evidence),
        data={"answer": posts[winner].text if len(posts[winner].text) <= 80 else None},
    )
    return ctx.report(answer, **outcome)
