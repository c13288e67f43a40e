"""A strong model's first call: it answers the problem, or else asks for a hand-over.

A run that begins so is `direct` until it is handed over, and has that technique's `version`.
"""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from mullover.context import Context, Technique, user
from mullover.core.frozen import Frozen
from mullover.core.text import headline, storable
from mullover.core.thought import Thought
from mullover.runtime.pool import ParsedReply
from mullover.runtime.replies import ParseError, code_blocks
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once, closing
from mullover.techniques.auto.routes import ROUTES
from mullover.techniques.base import nested
from mullover.techniques.pal import Pal, program_in

_MARK = re.compile(
    r"^[^\w\n]*(?i:hand[ -]?over)[*_` ]*:[*_` ]*(?P<route>\w+)(?P<rest>.*)$", re.MULTILINE
)
_DRESSING = ' *_`":,.-\u2013\u2014\r'
_prompt = prompts_beside(__file__)


class Triage(Frozen):
    """What the first call is asked. It is stored, so that a resumed run asks the same."""

    problem: str
    routes: dict[str, str]
    """Those on offer, each with its technique."""
    folder: Path | None = None
    """In the repository that a route may work on."""
    servers: tuple[str, ...] = ()

    def without_repository(self) -> Self:
        routes = {name: to for name, to in self.routes.items() if not ROUTES[name].on_repository}
        return self.model_copy(update={"routes": routes, "folder": None})


@dataclass(frozen=True)
class HandOver:
    route: str
    reason: str
    program: ParsedReply[str] | None = None

    def technique(self, ctx: Context, name: str) -> Technique:
        """Return the technique of this name, with the work that the model has done for it."""
        found = ctx.job.techniques[name]
        begun = partial(found.run, draft=self.program) if isinstance(found, Pal) else found
        return nested(ctx, begun)


async def answer_or_hand_over(ctx: Context, problem: Thought, triage: Triage) -> Thought | HandOver:
    """Like a technique, it returns the problem if no reply is of use."""
    try:
        return await _ask(ctx, problem, triage)
    except ParseError as why:
        ctx.warn(f"A model gave no usable reply. {why}")
        return problem


async def _ask(ctx: Context, problem: Thought, triage: Triage) -> Thought | HandOver:
    offer = _prompt(
        "triage",
        routes=triage.routes,
        repository=triage.folder and storable(triage.folder.name),
        servers=triage.servers,
        explains=not ctx.job.requirements.checks_answer,
    )
    reply = await ctx.ask(problem, [user(offer, closing(ctx, problem))])
    if not (mark := _request(reply.value)):
        return ctx.add(problem, "answer", reply.value, model=reply.model)
    if (route := mark["route"].lower()) not in triage.routes:
        ctx.warn(f"The model asked for {route}, which this run does not offer, and had to answer.")
        return await answer_once(ctx, problem)
    program = replace(reply, value=program_in(reply.value)) if code_blocks(reply.value) else None
    reason = headline(mark["rest"].strip(_DRESSING), 200)
    ctx.add(problem, "hand-over", f"To {route}. {reason}".strip(), model=reply.model)
    return HandOver(route, reason, program)


def _request(reply: str) -> re.Match[str] | None:
    """Find the marked line. An answer may well have a heading such as "Handover: night shift"."""
    prose = re.split(r"^[ \t]*```(?!\w*\s*HANDOVER)", reply, maxsplit=1, flags=re.MULTILINE)[0]
    for mark in _MARK.finditer(prose):
        is_alone = mark[0].strip() == prose.strip()
        is_known = mark["route"].lower() in ROUTES
        if (is_known and (is_alone or "HANDOVER" in mark[0])) or (
            is_alone and mark["route"].islower()
        ):
            return mark
    return None
