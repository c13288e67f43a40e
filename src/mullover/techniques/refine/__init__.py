"""Self-Refine (Madaan et al., 2023): draft, critique, revise. The best draft wins, not the last."""

from contextlib import suppress
from typing import Annotated

from pydantic import BeforeValidator, Field

from mullover.context import Context
from mullover.core.thought import PROBLEM_KINDS, Thought
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.answering import answer_once
from mullover.techniques.base import Builtin, Nested, nested
from mullover.techniques.refine.critic import criticise
from mullover.workspace.documents import comma_separated

_prompt = prompts_beside(__file__)


class Refine(Builtin):
    of: Nested = "direct"
    """The technique that writes the first draft."""
    rounds: int = Field(3, ge=1, le=20)
    """The most revisions."""
    criteria: Annotated[tuple[str, ...], BeforeValidator(comma_separated), Field(min_length=1)] = (
        *("accuracy", "completeness", "clarity", "tone", "engagement", "concision"),
    )
    """What the critic looks at, separated by commas."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        """Refine a first draft, or the given thought if that is an answer already."""
        is_draft = problem.kind not in PROBLEM_KINDS
        draft = problem if is_draft else await nested(ctx, self.of)(ctx.scope(), problem)
        if draft.kind in PROBLEM_KINDS or draft.data.get("gave_up"):
            return draft

        best, merits = draft, list[tuple[bool, float]]()
        with ctx.until_spent(), suppress(ParseError):
            for revision in range(1, self.rounds + 2):
                critique = await criticise(ctx, draft, self.criteria)
                # Unaided revision often makes an answer worse, so a draft must do better to count.
                if (merit := (critique.passes, critique.score)) > max(merits, default=(False, -1)):
                    best = draft
                merits.append(merit)
                if critique.passes or revision > self.rounds:
                    break
                text = ctx.answer(draft).text
                question = _prompt("rewrite", draft=text, critique=critique.text)
                again = (
                    ctx.with_job(variant=ctx.job.variant + revision) if ctx.job.can_verify else ctx
                )
                draft = await answer_once(again, critique.thought, question)
        converged, scores = any(passes for passes, _ in merits), [score for _, score in merits]
        if not scores:
            ctx.warn("No critique could be had, so the first draft stands.")
        return ctx.report(best, converged=converged, scores=scores)
