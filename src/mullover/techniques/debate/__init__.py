"""Debate (Du et al., 2023): an advocate for each option, a judge's review, and a written ruling."""

from functools import partial
from itertools import chain

from pydantic import Field

from mullover.context import Context
from mullover.core.text import some_of
from mullover.core.thought import Link, Thought
from mullover.techniques.base import Builtin
from mullover.techniques.debate.board import Board
from mullover.techniques.debate.options import list_options
from mullover.techniques.debate.outcome import Outcome
from mullover.techniques.debate.posts import speak
from mullover.techniques.debate.review import review
from mullover.techniques.debate.ruling import Ruling, answer_unaided, compose, first_answer, rule

_LONGEST_FINAL = 80


class Debate(Builtin):
    sides: int = Field(3, ge=2, le=12)
    """How many positions to look for. Each option that the problem names is one, however many."""
    rounds: int = Field(1, ge=0, le=10)
    """The most rounds after the opening one."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        board, judge = Board(ctx, problem), ctx.job.judge_of(None)
        await list_options(ctx.scope(reserve_calls=1), board, self.sides)
        if not board.positions:
            return await answer_unaided(ctx, problem)
        if not judge.profile.can_judge:
            await self._argue(ctx.scope(), board)
            return _conclude(ctx, board, None)
        await self._argue(ctx.scope(reserve_calls=2), board)
        board.first_answer = await first_answer(ctx.scope(reserve_calls=2), problem, judge)
        reviewed = await review(ctx.scope(reserve_calls=1), board, judge)
        return _conclude(ctx, board, await rule(ctx.scope(), board, judge, reviewed))

    async def _argue(self, ctx: Context, board: Board) -> None:
        sides = range(len(board.positions))
        for round_ in range(1 + self.rounds if len(sides) > 1 else 1):
            before = len(board.posts)
            turn = partial(speak, board=board, round_=round_)
            # All speak at once, to the board as it stood.
            turns = await ctx.gather(partial(turn, side=side) for side in sides)
            for post in chain.from_iterable(turns):
                board.add_argument(post.target, post.relation, post.point, post.reply)
            if not round_ and (unheard := [board.posts[s].text for s in sides if not turns[s]]):
                ctx.warn(f"No case was made for: {some_of(unheard)}")
            if len(board.posts) == before:
                break


def _conclude(ctx: Context, board: Board, ruling: Ruling | None) -> Thought:
    """Record the strengths and the answer. Without a judge's ruling, the strongest wins."""
    outcome = Outcome.of(board, ruling.winner if ruling else None)
    for post in board.posts:
        if post.id in outcome.strength:
            strength = max(outcome.strength[post.id], 0.001)
            ctx.assess(post, strength, "vote", "its strength in the debate")
    if outcome.margin == 0:
        ctx.warn("The best positions are equally strong, so this is a close call.")
    elif outcome.margin and outcome.margin < 0:
        ctx.warn(f"The judge ruled against the best argued position: {outcome.rivals[0].text}")

    winner, reply = outcome.winner, ruling.reply if ruling else None
    is_final = len(winner.text) <= _LONGEST_FINAL and (not ruling or ruling.names_winner)
    answer = ctx.add(
        winner,
        "answer",
        ruling.text if ruling and ruling.text else compose(board, outcome),
        links=tuple(Link(relation="refutes", target=rival.id) for rival in outcome.rivals),
        evidence=tuple(item for post in outcome.supporters for item in board.evidence(post)),
        data={"answer": winner.text if is_final else None},
        model=reply and reply.model,
        calls=reply and reply.calls,
    )
    return ctx.report(answer, **outcome.details())
