"""A technique's only way out. All that goes through it is budgeted, journaled and replayable.

That holds as long as a branch reads only what it is handed, takes its chances from
`Context.random`, and uses its own context: two branches never share one.
"""

import asyncio
import itertools
import random
from collections.abc import Awaitable, Callable, Iterable
from types import TracebackType
from typing import Any, Generic, Literal, Self, TypeVar

from mullover.core.budget import Budget, Exhausted
from mullover.core.errors import ProviderError
from mullover.core.model import Message, ModelRequest
from mullover.core.thought import Assessment, Thought, combine
from mullover.runtime import replies
from mullover.runtime.effect import Effect
from mullover.runtime.journal import EffectKind
from mullover.runtime.ledger import Account
from mullover.runtime.panel import Panel, Said, Seat, Spoken
from mullover.runtime.run import Run

T = TypeVar("T")

Technique = Callable[["Context", Thought], Awaitable[Thought]]
"""The same type goes in and out, so techniques nest. One that finds nothing returns its input."""


class Context:
    def __init__(
        self,
        run: Run,
        panel: Panel,
        path: str = "",
        account: Account | None = None,
        abandoned: bool = False,
    ) -> None:
        self._run, self._panel, self._path = run, panel, path
        self._account = account or run.account
        self._abandoned = abandoned
        self._places = itertools.count()  # of thoughts and child scopes
        self._effects = itertools.count()

    @property
    def models(self) -> tuple[Seat, ...]:
        return self._panel.seats

    def random(self) -> random.Random:
        """A new generator, seeded from the run's seed and this place in the run."""
        return random.Random(f"{self._run.seed}/{self._key()}")

    async def ask(
        self,
        request: ModelRequest,
        read: Callable[[str], T],
        *,
        model: Seat | None = None,
        tries: int = 2,
    ) -> Said[T]:
        """What `read` makes of a model's reply.

        A reply that is cut off is asked for again with more room, and one that `read` finds
        `Unreadable` with the complaint. After `tries` of those, `Unreadable` is raised.
        """
        seat = model or self.models[0]
        while True:
            spoken = await self._send(seat, request)
            text = replies.visible(spoken.reply.text)
            try:
                if spoken.reply.cut_off:
                    raise replies.Unreadable("The reply was cut off.")
                if not text.strip() and not request.prefill:
                    raise replies.Unreadable("The reply was empty.")
                return Said(read(text), spoken.model)
            except replies.Unreadable as complaint:
                if (tries := tries - 1) <= 0:
                    raise
                request = _amended(request, seat, spoken, text, complaint)

    async def _send(self, seat: Seat, request: ModelRequest) -> Spoken:
        if request.seed is None:
            request = request.model_copy(update={"seed": self.random().getrandbits(31)})
        asked = {"seat": seat.number, **request.model_dump(exclude_defaults=True)}
        effect = self._effect("model", asked, Spoken)
        return await effect.resolve(
            lambda: self._panel.send(seat, request, effect.key, self._account, effect.keep),
            abandoned=self._abandoned,
        )

    async def call(
        self, tool: str, arguments: object, perform: Callable[[], Awaitable[T]], returns: type[T]
    ) -> T:
        """Run a tool, unless its result for these arguments at this place is on record."""

        async def in_time() -> T:
            async with self._run.clock.deadline():
                return await perform()

        effect = self._effect("tool", {"tool": tool, "arguments": arguments}, returns)
        return await effect.resolve(in_time, abandoned=self._abandoned)

    def add(self, parent: Thought | None, kind: str, text: str, **fields: Any) -> Thought:
        """Record a thought. Unless told otherwise, it leaves the code as its parent did."""
        if parent:
            fields = {"parent": parent.id, "snapshot": parent.snapshot, **fields}
        thought = Thought(id=self._place(), kind=kind, text=text, **fields)
        self._run.thoughts[thought.id] = thought
        self._run.journal.add_thought(thought)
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
        self._run.emit("assessment", thought=scored, assessment=assessment)
        return scored

    def lineage(self, thought: Thought) -> list[Thought]:
        """From the problem down to this thought."""
        line = [thought]
        while (parent := line[-1].parent) is not None:
            line.append(self._run.thoughts[parent])
        return line[::-1]

    def progress(self, text: str) -> None:
        self._run.emit("progress", text)

    def warn(self, text: str) -> None:
        self._run.warn(text)

    def keep_back(self, seconds: float) -> None:
        """Stop asking models this long before the deadline, to leave time for verifying."""
        self._run.clock.keep_back(seconds)

    def scope(self, budget: Budget | None = None) -> "Context":
        """A child context. Its budget of calls, tokens and cost binds on top of this one's."""
        path, account = self._place(), self._account
        if budget:
            account = Account(budget, self._run.journal.charges(path), account)
        return Context(self._run, self._panel, path, account, self._abandoned)

    def branches(self) -> "Branches[Any]":
        return Branches(self)

    async def gather(self, work: Iterable[Callable[["Context"], Awaitable[T]]]) -> list[T]:
        """Run these at once, each in a scope of its own. The results keep their order."""
        async with Branches[T](self) as branches:
            tasks = [branches.start(one) for one in work]
            async for _ in branches:
                pass
        return [task.result() for task in tasks]

    def _place(self) -> str:
        return f"{self._path}.{next(self._places)}".lstrip(".")

    def _key(self) -> str:
        return f"{self._path}#{next(self._effects)}"

    def _effect(self, kind: EffectKind, request: object, of: type[T]) -> Effect[T]:
        return Effect(self._run, self._key(), kind, request, of)


class Branches(Generic[T]):
    """Concurrent branches, iterated in the order they finish. That order is journaled.

    Leaving the block cancels those still running. When the budget or a provider gives out, the
    others are delivered first, so that replies already paid for are still checked and used.
    """

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._pending: dict[str, tuple[asyncio.Task[T], Effect[bool]]] = {}
        self._finished: asyncio.Queue[str] = asyncio.Queue()
        self.halted: Exhausted | ProviderError | None = None
        """Why no new branch should be started. It is raised after the last one is delivered."""

    def start(
        self, work: Callable[[Context], Awaitable[T]], budget: Budget | None = None
    ) -> asyncio.Task[T]:
        scope = self._ctx.scope(budget)
        cancellation = Effect(scope._run, f"{scope._path}#cancel", "decision", "cancel", bool)
        scope._abandoned |= cancellation.recorded

        async def branch() -> T:
            return await work(scope)

        task = asyncio.create_task(branch())
        task.add_done_callback(lambda _: self._finished.put_nowait(scope._path))
        self._pending[scope._path] = task, cancellation
        return task

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        while self._pending:
            effect = self._ctx._effect("decision", "next", str)
            path = await effect.resolve(self._next_finished, abandoned=self._ctx._abandoned)
            task, _ = self._pending[path]
            await asyncio.wait([task])
            del self._pending[path]
            try:
                return task.result()
            except (Exhausted, ProviderError) as error:
                self.halted = self.halted or error
        if self.halted:
            raise self.halted
        raise StopAsyncIteration

    async def _next_finished(self) -> str:
        while (path := await self._finished.get()) not in self._pending:
            pass  # already delivered, on the journal's word
        return path

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        tasks = [task for task, _ in self._pending.values()]
        for task in tasks:
            task.cancel()
        try:
            # Only a deliberate exit is a decision. After Ctrl-C these branches are to go on.
            for _, cancellation in self._pending.values():
                if kind is None and not cancellation.recorded:
                    cancellation.keep(True)
        finally:
            await asyncio.gather(*tasks, return_exceptions=True)


def _amended(
    request: ModelRequest, seat: Seat, spoken: Spoken, text: str, complaint: Exception
) -> ModelRequest:
    if spoken.reply.cut_off:
        room = min(request.max_tokens * 3, seat.abilities.context // 2)
        return request.model_copy(update={"max_tokens": max(room, request.max_tokens)})
    if not text.strip():
        return request
    exchange = (
        Message(role="assistant", content=request.prefill + text),
        Message(role="user", content=str(complaint)),
    )
    return request.model_copy(update={"messages": request.messages + exchange})
