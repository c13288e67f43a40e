"""One call that asks a model for a step's thoughts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from mullover.context import Context, user
from mullover.context.context import AskOptions
from mullover.context.output import Reply
from mullover.core.model import Message
from mullover.core.text import headline
from mullover.core.thought import Evidence, Thought
from mullover.runtime.pool import ModelRef, ParsedReply
from mullover.runtime.replies import ParseError
from mullover.search.proposers.output import Item, OutputSchema
from mullover.search.proposers.request import ExpansionRequest, dead_end
from mullover.tasks.definition import Step
from mullover.tasks.task import Task
from mullover.tasks.templates import prompts_beside

_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class Draft:
    """One thought of a reply, before it is recorded."""

    text: str
    fault: str = ""
    """Why code rejects it."""
    evidence: tuple[Evidence, ...] = ()
    payload: str = ""
    """What a subclass made of its proof."""


class StepWriter:
    """Writes a step's thoughts, for a judge. A subclass requires a proof, which code checks."""

    proof: ClassVar[type[Reply]] = Reply
    instruction: ClassVar[str] = ""

    def __init__(
        self,
        ctx: Context,
        request: ExpansionRequest,
        step: Step,
        model: ModelRef,
        serials: Sequence[int],
        *,
        numeric: bool = False,
    ) -> None:
        """`serials` has a number for each thought, which picks its point of view."""
        self.ctx, self.job, self.request, self.parent = ctx, ctx.job, request, request.parent
        self.step, self.model, self.serials = step, model, serials
        steps = self.job.definition.steps
        # Hooks may count on a step's exact form, so only a plain task's prose is put into points.
        plain = type(self.job.task) is Task and len(steps) > 1
        self.output = OutputSchema(
            step,
            self.proof,
            len(serials),
            ctx.trajectory(self.parent).problem,
            bounded_prose=plain and model.profile.bounded_replies,
            numeric=numeric and step == steps[-1],
        )

    async def write(self) -> list[Thought]:
        """Return a thought for each serial number, or fewer."""
        options = AskOptions(model=self.model, varied=self.request.depth > 0)
        if self.request.depth:
            options["free_retries"] = 0  # a search has other branches
        try:
            reply = await self.ask(options)
        except ParseError as error:
            return [dead_end(self.ctx, self.parent, self.step, self.model, error)]
        return [await self.record(draft, reply.model) for draft in reply.value]

    async def ask(self, options: AskOptions) -> ParsedReply[list[Draft]]:
        options["schema"] = self.output.schema
        return await self.ctx.ask(self.parent, [self.question()], self.parse, **options)

    def notes(self) -> list[str]:
        """Return what else the model should know, between the step's prompt and the form."""
        return []

    def question(self) -> Message:
        trajectory, count = self.ctx.trajectory(self.parent), len(self.serials)
        asked = self.job.task.propose_prompt(*trajectory, self.step.name, count)
        return user(asked, *self.notes(), self.form())

    def form(self) -> str:
        """Return what sets this request apart from its siblings, and the form of the reply."""
        step = self.step
        return _prompt(
            "reply",
            tried=[headline(t.text, 300) for t in self.request.tried if t.kind == step.name],
            views=self._views() if step.branch and self.request.depth else [],
            instruction=self.instruction,
            fields=self.output.fields,
            proof=self.proof.model_fields,
            count=len(self.serials),
        )

    def parse(self, reply: str) -> list[Draft]:
        examined = (self.examine(text, item) for text, item in self.output.thoughts(reply))
        if not (drafts := list(filter(None, examined))):
            raise ParseError(f"Fill in the keys {', '.join(self.output.fields)}.")
        if all(draft.fault for draft in drafts):
            raise ParseError(drafts[0].fault)
        return drafts

    def examine(self, text: str, item: Item) -> Draft | None:
        """Make the checks that run nothing. None means that the thought is empty."""
        return Draft(text) if text else None

    async def record(self, draft: Draft, model: str) -> Thought:
        thought = self.ctx.add(
            self.parent, self.step.name, draft.text, model=model, evidence=draft.evidence
        )
        return self.ctx.assess(thought, 0, "check", draft.fault) if draft.fault else thought

    def _views(self) -> list[str]:
        views, workers = self.job.definition.views, self.job.workers
        serials = self.serials if len(workers) == 1 else [workers.index(self.model)]
        return list(dict.fromkeys(views[n % len(views)] for n in serials)) if views else []


WriterFactory = Callable[[Context, ExpansionRequest, Step, ModelRef, Sequence[int]], StepWriter]
