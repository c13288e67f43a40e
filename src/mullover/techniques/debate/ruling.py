"""The ruling: a debate's answer, written for the person who asked."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mullover.context import Context, user
from mullover.core.thought import Thought
from mullover.runtime.pool import ModelRef, ParsedReply
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once
from mullover.techniques.debate.argumentation import Edge
from mullover.techniques.debate.board import Board
from mullover.techniques.debate.evidence import corrections
from mullover.techniques.debate.outcome import Outcome
from mullover.techniques.debate.review import Review
from mullover.techniques.debate.wording import same_option

_CHOSEN = re.compile(r"^[#> *_`]*(?:Chosen|선택)[ *_]*:[ *_\[]*(.*)$", re.I | re.M)
_NUMBER = re.compile(r"(?:option )?(\d+)\b\W*(.*)", re.I)
_CREDIBLE = 0.1
"""A weaker argument is wrong or well answered, and is not passed on."""
_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class Ruling:
    winner: Thought | None
    text: str = ""
    """Empty if the judge could write none."""
    reply: ParsedReply[Any] | None = None
    names_winner: bool = True
    """False if the text does not say which option it is for, so the winner is the review's."""


async def first_answer(ctx: Context, problem: Thought, judge: ModelRef) -> str:
    """Ask plainly. Advocates argue over which option, and leave out how to carry it out."""
    with ctx.until_spent(), suppress(ParseError):
        reply = await ctx.ask(problem, _prompt("first"), model=judge)
        return ctx.add(problem, "draft", reply.value, model=reply.model).text
    return ""


async def rule(ctx: Context, board: Board, judge: ModelRef, review: Review) -> Ruling:
    """Have the judge write the ruling. It names the winner itself, so the two cannot differ."""
    best = review.best and board.posts.index(review.best) + 1
    turns = [*review.turns, user(_prompt("decide", best=best), _form(ctx), _prompt("chosen"))]
    problem, reply = board.problem, None
    with ctx.until_spent(), suppress(ParseError):
        reply = await ctx.ask(problem, turns, model=judge)
        winner, text = _read(board, review, reply.value)
        wrong = corrections(text, problem.text)
        if wrong or not (winner and text):
            again = _prompt("recompute", wrong=wrong) if wrong else "Write the whole answer again."
            turns += [*reply.turns, user(again, "" if winner else _prompt("chosen"))]
            reply = await ctx.ask(problem, turns, model=judge)
    winner, text = _read(board, review, reply.value if reply else "")
    if not text:
        ctx.warn("The judge wrote no ruling, so the answer only lists the arguments.")
        return Ruling(review.best)
    if not winner:
        ctx.warn("The ruling does not mark its option, so `details` may rank another one first.")
    for correction in corrections(text, problem.text):
        ctx.warn(f"In the ruling, {correction}.")
    return Ruling(winner or review.best, text, reply, names_winner=bool(winner))


def _form(ctx: Context) -> str:
    """Say what a ruling holds, unless a program reads it."""
    return "" if ctx.job.requirements.checks_answer else _prompt("ruling")


def _read(board: Board, review: Review, reply: str) -> tuple[Thought | None, str]:
    """Return the option that the "Chosen:" line names, and the ruling without that mark."""
    if not (mark := _CHOSEN.search(reply)):
        return None, reply
    named = mark[1].strip(" *_`]\r")
    numbered = _NUMBER.fullmatch(named)
    readings = [numbered and board.position(numbered[1])]
    readings += [post for post in board.positions if same_option(post.text, named)]
    # Where the options are numbers themselves, the review tells which reading is meant.
    found = [post for post in readings if post]
    winner = review.best if review.best in found else next(iter(found), None)
    rest = numbered[2] if numbered else named
    kept = rest if rest.endswith((".", "!")) else ""  # a sentence, and not just the option's name
    return winner, (reply[: mark.start()] + kept + reply[mark.end() :]).strip()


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
    guided = ctx.job.lead.profile.is_guided
    answer = await answer_once(ctx, problem, "" if guided else _form(ctx))
    return ctx.report(answer, positions={}, supporters=[], objections=[], margin=None, pivots=[])
