"""A scope of a run. Every model and tool call through it is budgeted, journaled and replayable.

A replay takes the same course as long as a branch reads only its arguments, gets its random
numbers from `Scope.random`, and shares its scope with no other branch.
"""

import copy
import itertools
import random
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal, Self, TypeVar

from mullover.core.budget import Budget, Exhausted
from mullover.core.check import Verdict
from mullover.core.model import Message, ModelReply, ModelRequest, SubagentCall
from mullover.core.thought import Assessment, Thought, combine
from mullover.runtime import replies
from mullover.runtime.branches import Branches, Fork
from mullover.runtime.effect import Effect
from mullover.runtime.journal import EffectKind
from mullover.runtime.ledger import Account
from mullover.runtime.pool import ModelPool, ModelRef, ParsedReply, RecordedReply
from mullover.runtime.reply_limit import raised_limit, spent_on_thinking
from mullover.runtime.run import Run
from mullover.runtime.tracing import tool_span

T = TypeVar("T")
_SHORT_REPLY = 2048  # tokens
_THOUGHT_TOO_LONG = (
    "was cut off while thinking. Lower --reasoning, or raise its `max_output` or `context`."
)


class Scope:
    def __init__(self, run: Run, pool: ModelPool) -> None:
        self._run, self._pool = run, pool
        self._abandoned = False  # an earlier session cancelled this branch
        # The keys of the latest calls, which new thoughts are attributed to. One reply may hold
        # several thoughts, so keys that were taken stay until the next call.
        self._calls: tuple[str, ...] = ()
        self._calls_taken = False
        self._enter("", run.account)

    def _enter(self, path: str, account: Account) -> None:
        self._path, self._account = path, account
        self._places = itertools.count()  # of thoughts and child scopes
        self._effects = itertools.count()

    def random(self) -> random.Random:
        """Return a new generator, seeded from the run's seed and this place in the run."""
        return random.Random(f"{self._run.seed}/{self._key()}")

    async def request(
        self,
        request: ModelRequest,
        parse: Callable[[str], T],
        *,
        model: ModelRef | None = None,
        tries: int = 2,
    ) -> ParsedReply[T]:
        """Like `converse`, for a `parse` that reads only the text after any prefill."""
        return await self.converse(
            request,
            lambda message: parse(message.content.removeprefix(request.prefill)),
            model=model,
            tries=tries,
        )

    async def converse(
        self,
        request: ModelRequest,
        parse: Callable[[Message], T],
        *,
        model: ModelRef | None = None,
        tries: int = 2,
        free_retries: int = 4,
        tree: str | None = None,
    ) -> ParsedReply[T]:
        """Send the request, and return what `parse` makes of the assistant's message.

        A reply that is cut off is asked for again with more tokens, and one that does not parse
        with the error's message. After `tries` of those, `ParseError` is raised. Up to
        `free_retries` replies do not count as a try: those that are empty, break off early, or
        had far too few tokens to think. A refusal raises `ParseError` at once. A model that
        explores is given a copy of `tree`.
        """
        model, subagent_calls = model or self._pool.models[0], tuple[SubagentCall, ...]()
        given = len(request.messages)
        while True:
            recorded = await self._send(model, request, tree)
            reply = recorded.reply
            subagent_calls += reply.errands
            if reply.refusal:
                self.warn(refusal := f"{recorded.model} refused a request: {reply.refusal}")
                raise replies.Refusal(refusal)
            message = _as_message(reply, request.prefill)
            try:
                if reply.cut_off:
                    raise replies.ParseError("The reply was cut off.")
                if _is_empty(reply) and not request.prefill:
                    raise replies.ParseError("The reply was empty.")
                value, turns = parse(message), (*request.messages[given:], message)
                return ParsedReply(value, recorded.model, subagent_calls, self._calls, turns)
            except replies.ParseError as error:
                amended = _amended(request, model, reply, error)
                if free_retries and _is_transient(request, reply, amended):
                    free_retries -= 1
                elif (tries := tries - 1) <= 0:
                    if reply.cut_off and spent_on_thinking(reply):
                        self.warn(f"{recorded.model} {_THOUGHT_TOO_LONG}")
                    raise
                request = amended

    async def _send(
        self, model: ModelRef, request: ModelRequest, tree: str | None
    ) -> RecordedReply:
        if request.seed is None:
            request = request.model_copy(update={"seed": self.random().getrandbits(31)})
        asked = {"model": model.number, **request.model_dump(exclude_defaults=True)}
        effect = self._effect("model", asked | ({"tree": tree} if tree else {}), RecordedReply)
        self._calls = (*(() if self._calls_taken else self._calls), effect.key)
        self._calls_taken = False

        async def perform() -> RecordedReply:
            # The copy's path differs from one session to the next, so it is no part of the key.
            folder = str(await self._pool.copy_of(tree)) if tree else None
            sent = request.model_copy(update={"folder": folder})
            return await self._pool.send(model, sent, effect.key, self._account, effect.record)

        return await effect.resolve(perform)

    async def call(
        self,
        tool: str,
        arguments: object,
        perform: Callable[[], Awaitable[T]],
        returns: type[T],
        *,
        traced: bool = True,
    ) -> T:
        """Run a tool, unless its result for these arguments at this place is on record."""

        async def in_time() -> T:
            async with self._run.clock.deadline():
                return await perform()

        async def in_span() -> T:
            with tool_span(tool) as span:
                if isinstance(value := await in_time(), Verdict):
                    span.set({"mullover.verified": value.verified})
                return value

        effect = self._effect("tool", {"tool": tool, "arguments": arguments}, returns)
        return await effect.resolve(in_span if traced else in_time)

    def add(self, parent: Thought | None, kind: str, text: str, **fields: Any) -> Thought:
        """Record a thought. Unless told otherwise, it leaves the code as its parent did.

        A model's thought is attributed to this scope's latest calls, or to those given as `calls`.
        """
        calls = fields.pop("calls", None)
        if parent:
            fields = {"parent": parent.id, "snapshot": parent.snapshot, **fields}
        thought = Thought(id=self._place(), kind=kind, text=text, **fields)
        self._run.thoughts[thought.id] = thought
        self._run.journal.add_thought(thought)
        if thought.model:
            keys = self._take_calls() if calls is None else calls
            self._run.journal.add_sources(thought.id, keys, "wrote")
        self._run.emit("thought", thought=thought)
        return thought

    def assess(
        self,
        thought: Thought,
        value: float | None,
        source: Literal["check", "judge", "vote"],
        reason: str = "",
        model: str | None = None,
    ) -> Thought:
        """Record an assessment, and return the thought with its new score."""
        assessment = Assessment(
            thought=thought.id, value=value, source=source, reason=reason, model=model
        )
        so_far = self._run.assessments.setdefault(thought.id, [])
        so_far.append(assessment)
        scored = thought.model_copy(update={"score": combine(so_far)})
        self._run.thoughts[thought.id] = scored
        self._run.journal.add_assessment(self._key(), assessment)
        if model:
            self._run.journal.add_sources(thought.id, self._take_calls(), "judged")
        self._run.emit("assessment", thought=scored, assessment=assessment)
        return scored

    def report(self, thought: Thought, **details: object) -> Thought:
        """Add to the result's `details`, should the answer come by way of this thought."""
        for name, value in details.items():
            self._run.journal.set_detail(thought.id, name, value)
        return thought

    def lineage(self, thought: Thought) -> list[Thought]:
        """Return the thoughts from the problem down to this one."""
        lineage = [thought]
        while (parent := lineage[-1].parent) is not None:
            lineage.append(self._run.thoughts[parent])
        return lineage[::-1]

    def thoughts(self) -> list[Thought]:
        """Return the thoughts of this scope and its children. Call it when no branch is running."""
        own = f"{self._path}.".lstrip(".")
        return [thought for key, thought in self._run.thoughts.items() if key.startswith(own)]

    def hints(self) -> list[str]:
        """Return the user's texts from `resume --hint`. Call it before asking in this scope."""
        return self._run.journal.hints(self._path)

    def progress(self, text: str) -> None:
        self._run.emit("progress", text)

    def busy_with(self, thought: Thought) -> AbstractContextManager[None]:
        """Emit events around work on this thought, for the live view."""
        return self._run.busy(thought=thought)

    def warn(self, text: str) -> None:
        self._run.warn(text)

    def reserve_time(self, seconds: float) -> None:
        """Stop asking models this long before the deadline, to leave time for verifying."""
        self._run.clock.reserve_time(seconds)

    def scope(self, budget: Budget | None = None, *, reserve_calls: int = 0) -> Self:
        """Return a child scope, within its own budget and ours, that leaves `reserve_calls`."""
        path, account = self._place(), self._account
        if budget or reserve_calls:
            earlier = self._run.journal.charges(path) if budget else []
            account = Account(budget or Budget(), earlier, account, reserve_calls)
        self._take_calls()  # the child inherits them, as it may add the thoughts that they hold
        child = copy.copy(self)
        child._enter(path, account)
        return child

    def share(self, parts: int) -> Budget:
        """Return one of so many equal shares of this scope's calls, tokens and cost."""
        return self._account.share(parts)

    @contextmanager
    def until_spent(self) -> Iterator[None]:
        """If the budget runs out in this block, continue after it with what there is."""
        try:
            yield
        except Exhausted as spent:
            if spent.reason == "cancelled":
                raise
            self._run.spent = self._run.spent or spent
            # So that a resumed run, which gets further, does not reuse the ids that follow.
            self._place()

    def branches(self) -> Branches[Self, Any]:
        return Branches(self._fork, lambda: self._effect("decision", "next", str))

    async def gather(self, work: Iterable[Callable[[Self], Awaitable[T]]]) -> list[T]:
        """Run these at once, each in a scope of its own. The results keep their order."""
        if len(work := list(work)) < 2:  # with no race, there is nothing to record
            return [await one(self.scope()) for one in work]
        async with self.branches() as branches:
            tasks = [branches.start(one) for one in work]
            async for _ in branches:
                pass
        return [task.result() for task in tasks]

    def _fork(self, budget: Budget | None) -> Fork[Self]:
        scope = self.scope(budget)
        cancellation = Effect(self._run, f"{scope._path}#cancel", "decision", "cancel", bool)
        scope._abandoned |= cancellation.recorded
        return Fork(scope, scope._path, cancellation)

    def _take_calls(self) -> tuple[str, ...]:
        self._calls_taken = True
        return self._calls

    def _place(self) -> str:
        return f"{self._path}.{next(self._places)}".lstrip(".")

    def _key(self) -> str:
        return f"{self._path}#{next(self._effects)}"

    def _effect(self, kind: EffectKind, request: object, of: type[T]) -> Effect[T]:
        return Effect(self._run, self._key(), kind, request, of, abandoned=self._abandoned)


def _as_message(reply: ModelReply, prefill: str) -> Message:
    return Message(
        role="assistant",
        content=prefill + replies.visible(reply.text),
        tool_calls=reply.tool_calls,
        thinking=reply.thinking,
        provider_state=reply.provider_state,
    )


def _is_empty(reply: ModelReply) -> bool:
    return not (reply.tool_calls or replies.visible(reply.text).strip())


def _is_transient(request: ModelRequest, reply: ModelReply, amended: ModelRequest) -> bool:
    if not reply.cut_off:
        return _is_empty(reply)
    # A long reply that ends below our limit has met the server's own, and would do so again.
    written = reply.output_tokens or request.max_tokens
    broke_off = written < min(request.max_tokens // 2, _SHORT_REPLY)
    return broke_off or (spent_on_thinking(reply) and amended.max_tokens > 3 * request.max_tokens)


def _amended(
    request: ModelRequest, model: ModelRef, reply: ModelReply, error: Exception
) -> ModelRequest:
    """Return the request for the next try: with more tokens, unchanged, or with feedback."""
    if reply.cut_off:
        limit = raised_limit(request, reply, model.abilities)
        return request.model_copy(update={"max_tokens": limit})
    if _is_empty(reply):
        return request
    # Providers reject a tool call that has no result.
    results = [
        Message(role="tool", content=str(error), tool_call_id=c.id) for c in reply.tool_calls
    ]
    feedback = results or [Message(role="user", content=str(error))]
    messages = (*request.messages, _as_message(reply, request.prefill), *feedback)
    return request.model_copy(update={"messages": messages})
