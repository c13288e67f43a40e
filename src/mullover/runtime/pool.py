"""The run's models, and who takes which share of the work."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from mullover.core.errors import PromptTooLong, ProviderError
from mullover.core.frozen import Frozen
from mullover.core.model import Abilities, Errand, ModelReply, ModelRequest
from mullover.runtime.client import ModelClient
from mullover.runtime.ledger import Account
from mullover.runtime.run import Run

T = TypeVar("T")


class ModelRef(Frozen):
    """A model as techniques know it. Frozen into the run, so that a replay needs no model."""

    number: int
    name: str
    abilities: Abilities


class RecordedReply(Frozen):
    """A reply, and who gave it: another model may have stood in for the one that was asked."""

    model: str
    reply: ModelReply


@dataclass(frozen=True)
class ParsedReply(Generic[T]):
    """What a reply was read as."""

    value: T
    model: str
    errands: tuple[Errand, ...] = ()
    calls: tuple[str, ...] = ()
    """Their keys in the journal, for a thought that is added in another scope."""


def apportion(ratio: Sequence[int], slots: int, *, start: int = 0) -> list[int]:
    """For each slot, the index of its owner: by largest remainders, never by who is quickest.

    `start` counts the slots dealt before, so that small deals even out over a run.
    """

    def shares(total: int) -> list[int]:
        whole = [total * part // sum(ratio) for part in ratio]
        by_remainder = sorted(range(len(ratio)), key=lambda i: -(total * ratio[i] % sum(ratio)))
        extra = by_remainder[: total - sum(whole)]
        return [share + (i in extra) for i, share in enumerate(whole)]

    def deal(total: int) -> list[int]:
        turns = [((k + 0.5) / n, i) for i, n in enumerate(shares(total)) for k in range(n)]
        return [owner for _, owner in sorted(turns)]

    if slots >= sum(map(bool, ratio)):
        return deal(slots)
    cycle = deal(sum(ratio))
    return [cycle[(start + slot) % len(cycle)] for slot in range(slots)]


class ModelPool:
    def __init__(
        self,
        run: Run,
        seats: Sequence[ModelRef],
        lines: Sequence[ModelClient],
        copy_of: Callable[[str], Awaitable[Path]],
    ) -> None:
        self.seats, self.copy_of = tuple(seats), copy_of
        self._run = run
        self._lines = lines

    async def send(
        self,
        seat: ModelRef,
        request: ModelRequest,
        key: str,
        account: Account,
        keep: Callable[[RecordedReply], None],
    ) -> RecordedReply:
        """Ask the seat's model or, once that one is down, any other."""
        own = self._lines[seat.number]
        for line in dict.fromkeys([own, *self._lines]):
            if line.failure:
                continue
            if line is not own:
                self._run.warn(f"{line.model.name} stands in for {seat.name}. {own.failure}")
            try:
                return await self._send(line, request, key, account, keep)
            except PromptTooLong:
                raise
            except ProviderError as error:
                line.failure = error
        assert own.failure
        raise own.failure

    async def _send(
        self,
        line: ModelClient,
        request: ModelRequest,
        key: str,
        account: Account,
        keep: Callable[[RecordedReply], None],
    ) -> RecordedReply:
        def signed(reply: ModelReply) -> RecordedReply:
            return RecordedReply(model=line.model.name, reply=reply)

        await line.open()
        async with self._run.clock.deadline(self._run.clock.margin(account.reserve_calls)):
            return signed(await line.send(request, key, account, lambda r: keep(signed(r))))

    async def close(self) -> None:
        for line in self._lines:
            await line.close()
