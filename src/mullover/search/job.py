"""What a technique works on: the task, the code and the evidence, and how to ask about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from mullover.core.errors import ConfigError, PromptTooLong
from mullover.core.model import Message, ModelRequest
from mullover.core.thought import Thought
from mullover.runtime.context import Context
from mullover.runtime.panel import Said, Seat, apportion
from mullover.runtime.schemas import Schema
from mullover.tasks.definition import Definition, Step
from mullover.tasks.task import Task, definition_of
from mullover.tools.evidence import fit
from mullover.tools.repository import Case, Repository

T = TypeVar("T")

# A small model reads slowly and is led astray by much; the characters of evidence each gets.
SMALL_EVIDENCE = 5_000
EVIDENCE = 40_000
_CHARACTERS_PER_TOKEN = 2.5
_DEFAULT_MIX = (3, 2)


class Trail(NamedTuple):
    """A thought's way back to the problem, as a task's hooks take it."""

    problem: str
    path: list[Thought]

    @classmethod
    def of(cls, lineage: Sequence[Thought]) -> "Trail":
        start = max(n for n, thought in enumerate(lineage) if thought.kind == "problem")
        return cls(lineage[start].text, list(lineage[start + 1 :]))


@dataclass(frozen=True)
class Job:
    task: Task
    workers: tuple[Seat, ...]
    judge: Seat | None = None
    ratio: tuple[int, ...] | None = None
    repository: Repository | None = None
    case: Case = field(default_factory=Case)

    @property
    def definition(self) -> Definition:
        return definition_of(self.task)

    @property
    def code(self) -> Repository:
        assert self.repository, "only steps with a proof touch the code, and they need a repository"
        return self.repository

    @property
    def small(self) -> bool:
        return all(seat.abilities.small for seat in self.workers)

    def narrowly(self, seat: Seat) -> bool:
        """Whether this model is to mend the suspects one at a time, by continuing their text."""
        return seat.abilities.small and seat.abilities.prefill and bool(self.case.findings.suspects)

    def proof(self, step: Step) -> str | None:
        """What code will check of this step. Without a repository it is all advice."""
        return step.proof if self.repository else None

    def seats(self, step: Step, slots: int, start: int = 0) -> list[Seat]:
        """Who writes each of a step's thoughts."""
        equal = (1,) * len(self.workers)
        mixes = (self.ratio, step.mix, _DEFAULT_MIX, equal)
        mix = next(mix for mix in mixes if mix and len(mix) == len(self.workers))
        return [self.workers[owner] for owner in apportion(mix, slots, start=start)]

    def judge_of(self, thought: Thought, sample: int = 0) -> Seat:
        """The named judge; else, where there is one, a model other than the author."""
        others = [seat for seat in self.workers if seat.name != thought.model] or self.workers
        return self.judge or others[sample % len(others)]

    async def ask(
        self,
        ctx: Context,
        seat: Seat,
        problem: str,
        turns: Sequence[Message],
        read: Callable[[str], T],
        *,
        schema: Schema | None = None,
        temperature: float | None = None,
    ) -> Said[T]:
        """Ask with the problem and the evidence first. Only the evidence is ever trimmed."""
        abilities = seat.abilities
        reply = min(600 if abilities.small else 4096, abilities.context // 4)
        # Half of the rest is left for the turns, so that the shared part need not vary with them.
        room = int((abilities.context - reply) * _CHARACTERS_PER_TOKEN / 2) - len(problem)
        characters = max(0, min(room, SMALL_EVIDENCE if abilities.small else EVIDENCE))
        while True:
            opening = self._opening(ctx, problem, characters)
            request = ModelRequest(
                messages=(*opening, *turns),
                max_tokens=reply,
                json_schema=schema if abilities.json_schema else None,
                temperature=temperature,
            )
            try:
                return await ctx.ask(request, read, model=seat)
            except PromptTooLong:
                characters = min(characters, len(opening[-1].content) - len(problem)) // 2
                if characters < 100:
                    raise ConfigError(
                        f"The problem does not fit the context of {seat.name}. "
                        "Shorten it, or use a model with a larger context."
                    ) from None
                ctx.warn(f"The evidence was trimmed to fit the context of {seat.name}.")

    def _opening(self, ctx: Context, problem: str, characters: int) -> list[Message]:
        findings = fit(self.case.findings, characters)
        if findings.files != self.case.findings.files:
            ctx.warn("The files given with --file were trimmed to fit the model's context.")
        case = self.definition.render(
            "case",
            problem=problem,
            findings=findings,
            command=self.case.check and self.case.check.command,
            subfolder=self.repository and self.repository.snapshot.subfolder,
        )
        framing = self.definition.framing
        return [
            *([Message(role="system", content=framing)] if framing else []),
            Message(role="user", content=case, shared=True),
        ]


def user(*parts: str) -> Message:
    return Message(role="user", content="\n\n".join(filter(None, parts)))
