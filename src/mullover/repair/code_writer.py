"""Asking for a step on code: the model is told of failed patches, and may ask to see more code."""

import asyncio
import json
from dataclasses import dataclass
from functools import cached_property, partial

from mullover.context import user
from mullover.context.context import AskOptions
from mullover.context.output import STRING
from mullover.core.excerpt import Excerpt, Localization
from mullover.core.model import Message
from mullover.core.text import shorten
from mullover.core.thought import verdict_of
from mullover.localization import fit, look_up
from mullover.repair import patches
from mullover.runtime.pool import ParsedReply
from mullover.search.proposers.writer import Draft, StepWriter
from mullover.tasks.templates import prompts_beside

_LOOK_UP_ROUNDS = 2
_QUERIES_A_ROUND = 5
_LOOK_UP_SIZE = 16_000
_HOW_TO_LOOK_UP = (
    "If you need code that is not shown, leave all else empty and list it under the top-level key "
    '"look_up": paths, `path:first-last`, names or text to search for. Otherwise leave "look_up" '
    "empty."
)
_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class _LookUp:
    queries: list[str]


class CodeWriter(StepWriter):
    @cached_property
    def tree(self) -> str:
        return patches.base_tree(self.ctx, self.parent)

    async def ask(self, options: AskOptions) -> ParsedReply[list[Draft]]:
        """Ask, and show the model the code that it asks for, until it answers."""
        needs_code = bool(self.proof.model_fields) and self.model.profile.tool_style == "full"
        if needs_code and self.model.abilities.explores:  # an agent has tools of its own
            options["tree"], needs_code = self.tree, False
        rounds = _LOOK_UP_ROUNDS if needs_code else 0
        key = {"look_up": {"type": "array", "items": STRING}} if rounds else {}
        options["schema"] = self.output.schema(key)
        turns = [self.question(self._failures(), _HOW_TO_LOOK_UP if rounds else "")]
        while True:
            parse = partial(self._parse, may_look_up=rounds > 0)
            reply = await self.ctx.ask(self.parent, turns, parse, **options)
            if not isinstance(reply.value, _LookUp):
                return ParsedReply(reply.value, reply.model)
            rounds -= 1
            turns += await self._look_up(reply.value.queries, last=not rounds)

    def _parse(self, reply: str, may_look_up: bool) -> list[Draft] | _LookUp:
        parsed = self.output.parse(reply, "look_up")
        asked = parsed.get("look_up") if may_look_up else None
        # An answer given together with a request for code was written without seeing it.
        if isinstance(asked, list) and (queries := [str(q) for q in asked if str(q).strip()]):
            return _LookUp(queries[:_QUERIES_A_ROUND])
        return self.drafts(parsed)

    async def _look_up(self, queries: list[str], *, last: bool) -> list[Message]:
        share, found = min(self.model.profile.context // 3, _LOOK_UP_SIZE) // len(queries), {}
        for query in queries:
            perform = partial(asyncio.to_thread, look_up, self.job.code.store, self.tree, query)
            excerpts = await self.ctx.call("look_up", [self.tree, query], perform, list[Excerpt])
            found[query] = fit(Localization(suspects=tuple(excerpts)), share).suspects
        asked = json.dumps({"look_up": queries}, ensure_ascii=False)
        shown = _prompt("look_up", found=found, last=last)
        return [Message(role="assistant", content=asked), user(shown)]

    def _failures(self) -> list[str]:
        """Describe the last patch on this path, if it failed, and those tried from this parent."""
        notes, path = [], self.ctx.trajectory(self.parent).path
        last = next(filter(verdict_of, reversed(path)), self.parent)
        if (verdict := verdict_of(last)) and not verdict.verified:
            facts = {"reason": verdict.reason, "feedback": shorten(verdict.feedback, 3000)}
            kept = self.tree == last.snapshot
            notes.append(_prompt("revise", diff=patches.diff(self.job, last), kept=kept, **facts))
        tried = (t for t in self.request.tried if t.kind != self.step.name and verdict_of(t))
        return notes + [_prompt("failed", diff=patches.diff(self.job, t)) for t in tried]
