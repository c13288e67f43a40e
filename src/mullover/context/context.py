"""What a technique is handed: a scope of the run, and the job that is being done in it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar, overload

from mullover.context.job import Job
from mullover.context.trajectory import Answer, Trajectory, answer_of, label
from mullover.core.errors import ConfigError, PromptTooLong
from mullover.core.model import Message, ModelRequest
from mullover.core.thought import Thought
from mullover.localization import fit
from mullover.runtime.pool import ModelPool, ModelRef, ParsedReply
from mullover.runtime.run import Run
from mullover.runtime.schemas import Schema
from mullover.runtime.scope import Scope
from mullover.tasks import catalogue

T = TypeVar("T")

Technique = Callable[["Context", Thought], Awaitable[Thought]]
"""The same type goes in and out, so techniques nest. One that finds nothing returns its input."""

# A small model reads slowly and is led astray by much; the characters of evidence each gets.
SMALL_EVIDENCE = 5_000
EVIDENCE = 40_000
_CHARACTERS_PER_TOKEN = 2.5
# Only a small model is told a temperature: some providers refuse one, and a refusal costs a call.
_STEADY, _VARIED = 0.1, 0.7


class Context(Scope):
    def __init__(self, run: Run, panel: ModelPool, job: Job) -> None:
        super().__init__(run, panel)
        self.job = job

    def about(self, **changes: Any) -> Self:
        """A child context, whose job differs in these fields."""
        child = self.scope()
        child.job = replace(self.job, **changes)
        return child

    def trajectory(self, thought: Thought) -> Trajectory:
        return Trajectory.of(self.lineage(thought))

    def answer(self, thought: Thought) -> Answer:
        """What a finished thought says, in full and as a short value."""
        task = self.job.task
        return answer_of(self.lineage(thought), task if catalogue.is_own(task) else None)

    def prompt(self, name: str, /, **values: object) -> str:
        return self.job.definition.render(name, **values)

    def pose(self, parent: Thought | None, text: str, **fields: Any) -> Thought:
        """Record a problem for this context's task: the run's own, restated, or a part of it."""
        data = fields.pop("data", {}) | label(self.job.task)
        is_part = fields.pop("part", False)
        return self.add(parent, "part" if is_part else "problem", text, data=data, **fields)

    @overload
    async def ask(
        self, thought: Thought, question: str | Sequence[Message], **options: Any
    ) -> ParsedReply[str]: ...

    @overload
    async def ask(
        self,
        thought: Thought,
        question: str | Sequence[Message],
        read: Callable[[str], T],
        **options: Any,
    ) -> ParsedReply[T]: ...

    async def ask(
        self,
        thought: Thought,
        question: str | Sequence[Message],
        read: Callable[[str], Any] = str.strip,
        **options: Any,
    ) -> ParsedReply[Any]:
        """Ask about the thought's problem, which is sent first, with the evidence."""
        turns = [user(question)] if isinstance(question, str) else question
        with self.busy_with(thought):
            said = await self._ask(self.trajectory(thought).problem, turns, read, **options)
        for errand in said.errands:
            self.add(thought, "subagent", f"{errand.task}\n\n{errand.result}", model=said.model)
        return said

    async def _ask(
        self,
        problem: str,
        turns: Sequence[Message],
        read: Callable[[str], T],
        *,
        model: ModelRef | None = None,
        schema: Schema | None = None,
        varied: bool = False,
        prefill: str = "",
        stop: tuple[str, ...] = (),
        tree: str | None = None,
        example: Sequence[Message] = (),
        room: int | None = None,
        **patience: int,
    ) -> ParsedReply[T]:
        seat = model or self.job.lead
        abilities = seat.abilities
        reply = min(room or (600 if abilities.small else 4096), abilities.context // 4)
        # Half of the rest is left for the turns, so that the shared part need not vary with them.
        spare = int((abilities.context - reply) * _CHARACTERS_PER_TOKEN / 2) - len(problem)
        usual, localization = (
            SMALL_EVIDENCE if abilities.small else EVIDENCE,
            self.job.case.localization,
        )
        characters = max(0, min(spare, usual))
        trimmed = f"The evidence was trimmed to fit the context of {seat.name}."
        if spare < usual and fit(localization, characters) != fit(localization, usual):
            self.warn(trimmed)
        temperature = _VARIED if varied or self.job.variant else _STEADY
        if abilities.small and self.job.sample:
            patience.setdefault("tries", 1)  # the next sample is a better bet than a longer reply
        while True:
            *framing, case = self._opening(problem, characters)
            request = ModelRequest(
                messages=(*framing, *example, case, *turns),
                max_tokens=reply,
                json_schema=schema if abilities.json_schema else None,
                temperature=temperature if abilities.small else None,
                prefill=prefill,
                stop=stop,
            )
            try:
                return await self.request(request, read, model=seat, tree=tree, **patience)
            except PromptTooLong:
                # Only the evidence is ever trimmed.
                characters = min(characters, len(case.content) - len(problem)) // 2
                if characters < 100:
                    raise ConfigError(
                        f"The problem does not fit the context of {seat.name}. "
                        "Shorten it, or use a model with a larger context."
                    ) from None
                self.warn(trimmed)

    def _opening(self, problem: str, characters: int) -> list[Message]:
        job = self.job
        localization = fit(job.case.localization, characters)
        if localization.files != job.case.localization.files:
            self.warn("The files given with --file were trimmed to fit the model's context.")
        case = self.prompt(
            "case",
            problem=problem,
            findings=localization,
            command=job.case.check and job.case.check.command,
            subfolder=job.repository and job.repository.snapshot.subfolder,
        )
        framing = job.definition.framing
        return [
            *([Message(role="system", content=framing)] if framing else []),
            Message(role="user", content=case, shared=True),
        ]


def user(*parts: str) -> Message:
    return Message(role="user", content="\n\n".join(filter(None, parts)))
