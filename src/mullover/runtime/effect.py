"""A non-deterministic step of a run, which is committed to the journal before it is delivered."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from mullover.core.budget import Exhausted, Hopeless
from mullover.core.errors import (
    ConfigError,
    PromptTooLong,
    ProviderError,
    SandboxError,
    ToolsUnsupported,
)
from mullover.core.text import storable
from mullover.runtime.journal import EffectKind, Record, digest_of
from mullover.runtime.run import Run

T = TypeVar("T")

# The names under which failures are stored, in the groups by which `resume` retries them.
REFUSALS = ["budget", "deadline"]
ERRORS = ["provider", "sandbox"]
INTERRUPTIONS = ["cancelled", "hopeless"]
_RAISE: dict[str, Callable[[str], Exception]] = {
    "budget": partial(Exhausted, "budget"),
    "deadline": partial(Exhausted, "deadline"),
    "cancelled": partial(Exhausted, "cancelled"),
    "hopeless": Hopeless,
    "too long": PromptTooLong,
    "no tools": ToolsUnsupported,
    "provider": ProviderError,
    "sandbox": SandboxError,
    "config": ConfigError,
}

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Effect(Generic[T]):
    """An effect, keyed by its place in the run. A hash alone would merge equal samples."""

    def __init__(
        self,
        run: Run,
        key: str,
        kind: EffectKind,
        request: object,
        of: type[T],
        *,
        abandoned: bool = False,
    ) -> None:
        self._run, self.key, self._kind, self._abandoned = run, key, kind, abandoned
        self._request, self._digest = request, digest_of(json.dumps(request, sort_keys=True))
        self._type: TypeAdapter[T] = _adapter(of)
        self._record = run.journal.recall(key, self._digest) if run.resumed else None

    @property
    def recorded(self) -> bool:
        return self._record is not None

    def record(self, value: T) -> None:
        # By way of json, which unlike pydantic can write a file name that is not UTF-8.
        self._commit(Record(None, json.dumps(self._type.dump_python(value))))

    async def resolve(self, perform: Callable[[], Awaitable[T]]) -> T:
        """Return the recorded outcome, or else run `perform` and record that."""
        if self._record:
            if self._record.failure:
                raise _RAISE[self._record.failure](self._record.outcome)
            return self._type.validate_python(json.loads(self._record.outcome))
        if self._abandoned:
            # The first session cancelled this branch here, and this one is about to.
            await asyncio.Event().wait()
        if self._run.offline and self._kind != "decision":
            raise Exhausted("cancelled", "The stored run ends here.")
        try:
            value = await perform()
        except (Exhausted, ProviderError, SandboxError, ConfigError) as error:
            self._commit(Record(_name_of(error), storable(str(error))))
            raise
        if not self.recorded:
            self.record(value)
        return value

    def _commit(self, record: Record) -> None:
        journal = self._run.journal
        journal.record(self.key, self._digest, self._kind, self._request, record)
        if self._kind != "decision":
            journal.set_fact("elapsed", self._run.clock.elapsed)
        self._record = record


def _name_of(error: Exhausted | ProviderError | SandboxError | ConfigError) -> str:
    if isinstance(error, Exhausted):
        return "hopeless" if isinstance(error, Hopeless) else error.reason
    if isinstance(error, ToolsUnsupported):
        return "no tools"
    return "too long" if isinstance(error, PromptTooLong) else error.kind
