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
from mullover.techniques.answering import closing
from mullover.techniques.auto.routes import ROUTES
from mullover.techniques.base import nested
from mullover.techniques.pal import Pal, program_in

_NAME = r"hand[ _-]?over\b"
# A tag, since prose has headings such as "HANDOVER: design team". Its end may be missing.
_MARK = re.compile(
    rf"<\s*{_NAME}(?P<to>[^>\n]*)>?(?:(?P<reason>.*?)</\s*{_NAME}\s*>)?", re.I | re.DOTALL
)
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
    if not (mark := _MARK.search(reply.value)):
        return ctx.add(problem, "answer", reply.value, model=reply.model)
    route = (re.findall(r"\w+", mark["to"].lower()) or ["a hand-over"])[-1]
    if route not in triage.routes:
        ctx.warn(f"The model asked for {route}, which this run does not offer, and had to answer.")
        return await _answer(ctx, problem)
    text = _MARK.sub(lambda found: f"\n{found['reason'] or ''}\n", reply.value)
    program = replace(reply, value=program_in(text)) if code_blocks(text) else None
    reason = headline((mark["reason"] or "").partition("```")[0].strip().rstrip("."), 200)
    ctx.add(problem, "hand-over", f"To {route}. {reason}".strip(), model=reply.model)
    return HandOver(route, reason, program)


async def _answer(ctx: Context, problem: Thought) -> Thought:
    """Ask with no offer. A mark is dropped from the reply, unless the problem is about one."""
    turns = [user("Answer it yourself.", closing(ctx, problem))]
    reply = await ctx.ask(problem, turns, schema=ctx.job.requirements.strict_schema)
    text = reply.value if _MARK.search(problem.text) else _MARK.sub("", reply.value).strip()
    if not text:
        raise ParseError("It only asked for a hand-over.")
    return ctx.add(problem, "answer", text, model=reply.model)
