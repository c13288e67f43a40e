"""The last step: the document that a team reads."""

from mullover.context import Context, user
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.tree.design.dossier import Dossier
from mullover.techniques.tree.design.sizes import FULL_CONTEXT
from mullover.techniques.tree.design.survey import Survey

_TOKENS = 6000
_prompt = prompts_beside(__file__)


async def write_document(ctx: Context, dossier: Dossier, survey: Survey) -> Thought:
    """Write it from whatever has been worked out. If that fails, the steps are the answer."""
    try:
        with ctx.until_spent():
            return await _write(survey.informing(ctx, "all"), dossier, rivals=True)
        found = await _write(survey.informing(ctx, "none"), dossier, rivals=False)
    except ParseError as why:
        ctx.warn(f"The document could not be written. {why}")
        return dossier.last
    ctx.warn("To fit the budget, the document was written without the code and the alternatives.")
    return found


async def _write(ctx: Context, dossier: Dossier, *, rivals: bool) -> Thought:
    asked = _prompt(
        "document",
        repository=bool(ctx.job.repository),
        drafted=bool(dossier.path),
        typed=bool(ctx.job.requirements.output_schema),
    )
    model, turns = ctx.job.lead, [user(dossier.shown(ctx, rivals=rivals), asked)]
    has_room = model.profile.context >= FULL_CONTEXT and not model.abilities.max_output
    limit = _TOKENS if has_room else model.profile.max_output
    reply = await ctx.ask(dossier.last, turns, max_tokens=limit)
    return ctx.add(dossier.last, "answer", reply.value, model=reply.model)
