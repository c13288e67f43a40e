"""What a technique is handed: a scope of the run, and the job that is being done in it."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypedDict, TypeVar, Unpack, cast, overload

from mullover.context.job import Job
from mullover.context.output import Reply, Schema, for_profile
from mullover.context.repository import FailureContext
from mullover.context.trajectory import Answer, Trajectory, answer_of, task_data
from mullover.core.check import Verdict
from mullover.core.errors import ConfigError, PromptTooLong
from mullover.core.excerpt import Localization
from mullover.core.model import Message, ModelRequest, ToolSpec
from mullover.core.thought import Thought
from mullover.localization import fit
from mullover.models.profile import ModelProfile
from mullover.runtime.pool import ModelPool, ModelRef, ParsedReply
from mullover.runtime.run import Run
from mullover.runtime.scope import Scope
from mullover.tasks.templates import prompts_beside
from mullover.verification.verifier import Candidate

T = TypeVar("T")
R = TypeVar("R", bound=Reply)
Question = str | Sequence[Message]
Technique = Callable[["Context", Thought], Awaitable[Thought]]
"""The same type goes in and out, so techniques nest. One that finds nothing returns its input."""

_CHARACTERS_PER_TOKEN = 2.5
_VERDICT = cast(type[Verdict | None], Verdict | None)
_prompt = prompts_beside(__file__)


class ContextOverflow(ConfigError):
    """A request does not fit the model's context, even without the evidence."""


class AskOptions(TypedDict, total=False):
    model: ModelRef
    """By default the job's lead."""
    schema: Schema | None
    """By default that of the `Reply` class."""
    varied: bool
    """Sample, so that asking again gives another reply."""
    prefill: str
    stop: tuple[str, ...]
    example: Sequence[Message]
    """A worked example, which goes before the problem."""
    max_tokens: int
    tree: str | None
    """The code that an agent may read."""
    tools: tuple[ToolSpec, ...]
    free_retries: int
    """See `Scope.converse`."""


class Context(Scope):
    def __init__(self, run: Run, pool: ModelPool, job: Job) -> None:
        super().__init__(run, pool)
        self.job = job

    def with_job(self, **changes: Any) -> Self:
        """Return a child context whose job differs in these fields."""
        child = self.scope()
        child.job = replace(self.job, **changes)
        return child

    def for_subproblem(self, **changes: Any) -> Self:
        """Return a child context for a part of the problem, which is answered in words."""
        changes["requirements"] = self.job.requirements.for_subproblem()
        return self.with_job(subproblem=True, verifier=None, wants_patch=False, **changes)

    def trajectory(self, thought: Thought) -> Trajectory:
        return Trajectory.of(self.lineage(thought))

    def answer(self, thought: Thought) -> Answer:
        """Return what a finished thought says, in full and as a short value."""
        return answer_of(self.lineage(thought), self.job.task)

    def pose(self, parent: Thought | None, text: str, **fields: Any) -> Thought:
        """Record a problem for this context's task: the run's own, or a restatement of it."""
        data = fields.pop("data", {}) | task_data(self.job.task)
        return self.add(parent, fields.pop("kind", "problem"), text, data=data, **fields)

    def restate(self, thought: Thought) -> Thought:
        """Pose the problem again, with what this finished thought says as work done on it."""
        problem = self.trajectory(thought).problem
        return self.pose(thought, continued(problem, work=self.answer(thought).text))

    async def solve_part(self, parent: Thought, text: str, technique: Technique) -> Thought:
        """Run a technique on a part of the problem. It sees that text, and no earlier thought."""
        child = self.for_subproblem()
        return await technique(child, child.pose(parent, text, kind="part"))

    async def verify(self, candidate: Candidate) -> Verdict | None:
        """Return the journaled verdict of the job's verifier, or None if there is none."""
        verifier = self.job.verifier if candidate.answer is None else self.job.answer_verifier
        if not verifier:
            return None
        subject = candidate.tree or candidate.answer
        return await self.call("verify", subject, partial(verifier, candidate), _VERDICT)

    @overload
    async def ask(
        self, thought: Thought, question: Question, **options: Unpack[AskOptions]
    ) -> ParsedReply[str]: ...
    @overload
    async def ask(
        self, thought: Thought, question: Question, output: type[R], **options: Unpack[AskOptions]
    ) -> ParsedReply[R]: ...
    @overload
    async def ask(
        self,
        thought: Thought,
        question: Question,
        output: Callable[[str], T],
        **options: Unpack[AskOptions],
    ) -> ParsedReply[T]: ...
    async def ask(
        self,
        thought: Thought,
        question: Question,
        output: type[Reply] | Callable[[str], Any] = str.strip,
        **options: Unpack[AskOptions],
    ) -> ParsedReply[Any]:
        """Ask a model, sending the thought's problem and the evidence ahead of the question.

        `output` is a `Reply` class, or a function that parses the text or raises `ParseError`.
        """
        read: Callable[..., Any] = output
        if isinstance(output, type) and issubclass(output, Reply):
            read, options["schema"] = output.parse, options.get("schema") or output.shape()
        turns = [user(question)] if isinstance(question, str) else question
        prefill = options.get("prefill", "")

        def parse(message: Message) -> Any:
            return read(message.content.removeprefix(prefill))

        return await self.ask_message(thought, turns, parse, **options)

    async def ask_message(
        self,
        thought: Thought,
        turns: Sequence[Message],
        parse: Callable[[Message], T],
        **options: Unpack[AskOptions],
    ) -> ParsedReply[T]:
        """Like `ask`, for a `parse` that reads the whole message, with its tool calls."""
        with self.busy_with(thought):
            reply = await self._ask(self.trajectory(thought).problem, turns, parse, **options)
        for call in reply.subagent_calls:
            self.add(thought, "subagent", f"{call.task}\n\n{call.result}", model=reply.model)
        return reply

    async def _ask(
        self,
        problem: str,
        turns: Sequence[Message],
        parse: Callable[[Message], T],
        *,
        model: ModelRef | None = None,
        schema: Schema | None = None,
        varied: bool = False,
        prefill: str = "",
        stop: tuple[str, ...] = (),
        example: Sequence[Message] = (),
        max_tokens: int | None = None,
        tree: str | None = None,
        tools: tuple[ToolSpec, ...] = (),
        free_retries: int = 4,
    ) -> ParsedReply[T]:
        model = model or self.job.lead
        profile, evidence = model.profile, self._evidence
        max_tokens = min(max_tokens or profile.max_output, profile.context // 4)
        # Half of the rest is left for the turns, so that the shared part need not vary with them.
        given = len(problem) + self.job.requirements.size
        spare = int((profile.context - max_tokens) * _CHARACTERS_PER_TOKEN / 2) - given
        size = max(0, min(spare, usual := self._evidence_size(profile)))
        trimmed = f"The evidence was trimmed to fit the context of {model.name}."
        if size < usual and fit(evidence, size) != fit(evidence, usual):
            self.warn(trimmed)
        # Without feedback, the next sample is a better bet than a second try at this one.
        tries = 1 if self.job.sample and not profile.uses_feedback else 2
        while True:
            opening = self._opening(problem, size)
            messages = (*self._system, *example, *self.job.requirements.history, opening, *turns)
            thinking = 0 if prefill else _thinking_tokens(profile, messages, max_tokens)
            request = ModelRequest(
                messages=messages,
                max_tokens=max_tokens + thinking,
                reasoning=model.reasoning,
                json_schema=for_profile(schema, profile) if model.abilities.json_schema else None,
                temperature=profile.temperature(varied=varied or self.job.variant > 0),
                prefill=prefill,
                stop=stop,
                tools=tools,
            )
            try:
                return await self.converse(
                    request, parse, model=model, tree=tree, tries=tries, free_retries=free_retries
                )
            except PromptTooLong:
                # Only the evidence is ever trimmed.
                size = min(size, len(opening.content) - len(problem)) // 2
                if size < 100:
                    history = ", with its history," if self.job.requirements.history else ""
                    raise ContextOverflow(
                        f"The problem{history} does not fit the context of {model.name}. "
                        "Shorten it, or use a model with a larger context."
                    ) from None
                self.warn(trimmed)

    def capacity(self, thought: Thought, model: ModelRef) -> int:
        """Return the characters that the model's context leaves for the turns of a conversation."""
        profile, problem = model.profile, self.trajectory(thought).problem
        reply = min(profile.max_output, profile.context // 4)
        whole = int((profile.context - reply) * _CHARACTERS_PER_TOKEN)
        evidence = self._evidence_size(profile) if self.job.failure != FailureContext() else 0
        return whole - min(len(problem) + self.job.requirements.size + evidence, whole // 2)

    @property
    def _evidence(self) -> Localization:
        found = self.job.failure.localization
        return Localization(files=found.files) if self.job.briefing else found

    def _evidence_size(self, profile: ModelProfile) -> int:
        files = self.job.failure.localization.files if profile.whole_files else ()
        whole_files = sum(len(file.text) for file in files)
        return (len(self.job.briefing) or profile.evidence_size) + whole_files

    @property
    def _system(self) -> list[Message]:
        parts = filter(None, [self.job.definition.framing, self.job.requirements.system])
        return [Message(role="system", content=text)] if (text := "\n\n".join(parts)) else []

    def _opening(self, problem: str, size: int) -> Message:
        job, failure, schema = self.job, self.job.failure, self.job.requirements.output_schema
        evidence = fit(self._evidence, size)
        if evidence.files != failure.localization.files:
            self.warn("The files given with --file were trimmed to fit the model's context.")
        opening = _prompt(
            "opening",
            problem=problem,
            evidence=evidence,
            briefing=job.briefing,
            command=failure.check and failure.check.command,
            subfolder=job.repository and job.repository.snapshot.subfolder,
            output_schema=schema and json.dumps(schema, ensure_ascii=False),
            has_verifier=job.requirements.has_verifier,
        )
        return Message(role="user", content=opening, shared=True)


def _thinking_tokens(profile: ModelProfile, messages: Sequence[Message], answer: int) -> int:
    prompt = int(sum(len(message.content) for message in messages) / _CHARACTERS_PER_TOKEN)
    return max(0, min(profile.max_thinking, profile.context - prompt - answer))


def user(*parts: str) -> Message:
    return Message(role="user", content="\n\n".join(filter(None, parts)))


def continued(problem: str, *, work: str = "", instruction: str = "") -> str:
    """Return the problem with the work done on it so far, or with the one thing to do next."""
    return _prompt("so_far", problem=problem, work=work, instruction=instruction)
