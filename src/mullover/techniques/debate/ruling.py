"""The ruling: a debate's answer, written for the person who asked."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from mullover.context import Context, user
from mullover.core.thought import Thought
from mullover.domains.math import arithmetic
from mullover.runtime.pool import ModelRef, ParsedReply
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once
from mullover.techniques.debate.argumentation import Edge
from mullover.techniques.debate.board import Board
from mullover.techniques.debate.outcome import Outcome
from mullover.techniques.debate.review import Review

_CHOSEN = re.compile(r"^[ *_`]*Chosen[ *_]*:[ *_\[]*(?:option )?(\d+)\b.*$", re.I | re.M)
_CREDIBLE = 0.1
"""A weaker argument is wrong or well answered, and is not passed on."""
_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class Ruling:
    winner: Thought | None
    text: str = ""
    """Empty if the judge could write none."""
    reply: ParsedReply[Any] | None = None


async def rule(ctx: Context, board: Board, judge: ModelRef, review: Review) -> Ruling:
    """Have the judge write the ruling. It names the winner itself, so the two cannot differ."""
    best = review.best and board.posts.index(review.best) + 1
    turns = [
        *review.turns,
        user(_prompt("decide", best=best), _form(ctx), _prompt("chosen")),
    ]
    parse, reply = partial(_parse, board), None
    with ctx.until_spent(), suppress(ParseError):
        reply = await ctx.ask(board.problem, turns, parse, model=judge)
        if wrong := arithmetic.mistakes(reply.value[1], board.problem.text):
            turns += [*reply.turns, user(_prompt("recompute", wrong=wrong))]
            reply = await ctx.ask(board.problem, turns, parse, model=judge)
    if not reply:
        ctx.warn("The judge wrote no ruling, so the answer only lists the arguments.")
        return Ruling(review.best)
    winner, text = reply.value
    return Ruling(winner, text, reply)


def _form(ctx: Context) -> str:
    """Say what a ruling holds, unless a program reads it."""
    return "" if ctx.job.requirements.checks_answer else _prompt("ruling")


def _parse(board: Board, reply: str) -> tuple[Thought, str]:
    chosen, text = _CHOSEN.search(reply), _CHOSEN.sub("", reply, count=1).strip()
    if not (chosen and text and (winner := board.position(chosen[1]))):
        raise ParseError(f"Write the whole answer again. {_prompt('chosen')}")
    return winner, text


def compose(board: Board, outcome: Outcome) -> str:
    """Put a ruling together from the arguments, for a model that cannot be relied on to."""
    graph, strength = board.graph(), outcome.strength
    credible = [post for post in board.posts if post.links and strength.get(post.id, 0) > _CREDIBLE]
    credible.sort(key=lambda post: -strength[post.id])

    def points(edges: frozenset[Edge], position: Thought) -> list[str]:
        return [post.text for post in credible if (post.id, position.id) in edges]

    winner, *rivals = (
        {"text": p.text, "pros": points(graph.supports, p), "cons": points(graph.attacks, p)}
        for p in (outcome.winner, *outcome.rivals)
    )
    return _prompt("composed", winner=winner, rivals=rivals, pivots=outcome.pivots)


async def answer_unaided(ctx: Context, problem: Thought) -> Thought:
    """Write the ruling in one call, where there are no positions to debate."""
    ctx.warn("No options could be listed, so the answer was written without a debate.")
    guided = ctx.job.lead.profile.prompt_style == "guided"
    answer = await answer_once(ctx, problem, "" if guided else _form(ctx))
    return ctx.report(answer, positions={}, supporters=[], objections=[], margin=None, pivots=[])
