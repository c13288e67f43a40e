"""The run's models, and who takes which share of the work."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from mullover.core.errors import PromptTooLong, ProviderError, ToolsUnsupported
from mullover.core.frozen import Frozen
from mullover.core.model import (
    Abilities,
    Message,
    ModelReply,
    ModelRequest,
    Reasoning,
    SubagentCall,
)
from mullover.models.profile import ModelProfile, profile_for
from mullover.runtime.client import ModelClient
from mullover.runtime.ledger import Account
from mullover.runtime.run import Run

T = TypeVar("T")


class ModelRef(Frozen):
    """A model as techniques see it. It is stored with the run, so a replay needs no model."""

    number: int
    name: str
    abilities: Abilities
    reasoning: Reasoning | None = None
    """The level that its requests ask for in this run."""

    @property
    def profile(self) -> ModelProfile:
        return profile_for(self.abilities, self.reasoning)


class RecordedReply(Frozen):
    """A reply and its author, which may be a fallback for the model that was asked."""

    model: str
    reply: ModelReply


@dataclass(frozen=True)
class ParsedReply(Generic[T]):
    """A reply after parsing."""

    value: T
    model: str
    subagent_calls: tuple[SubagentCall, ...] = ()
    calls: tuple[str, ...] = ()
    """Their keys in the journal, for a thought that is added in another scope."""
    turns: tuple[Message, ...] = ()
    """What the call added to the conversation: rejected replies with feedback, then `message`."""

    @property
    def message(self) -> Message:
        """The assistant's accepted turn."""
        return self.turns[-1]


def apportion(ratio: Sequence[int], slots: int, *, start: int = 0) -> list[int]:
    """Return the index of each slot's owner: by largest remainders, never by who is quickest.

    `start` counts the slots assigned before, so that small batches even out over a run.
    """

    def shares(total: int) -> list[int]:
        whole = [total * part // sum(ratio) for part in ratio]
        by_remainder = sorted(range(len(ratio)), key=lambda i: -(total * ratio[i] % sum(ratio)))
        extra = by_remainder[: total - sum(whole)]
        return [share + (i in extra) for i, share in enumerate(whole)]

    def interleaved(total: int) -> list[int]:
        turns = [((k + 0.5) / n, i) for i, n in enumerate(shares(total)) for k in range(n)]
        return [owner for _, owner in sorted(turns)]

    if slots >= sum(map(bool, ratio)):
        return interleaved(slots)
    cycle = interleaved(sum(ratio))
    return [cycle[(start + slot) % len(cycle)] for slot in range(slots)]


class ModelPool:
    def __init__(
        self,
        run: Run,
        models: Sequence[ModelRef],
        clients: Sequence[ModelClient],
        copy_of: Callable[[str], Awaitable[Path]],
    ) -> None:
        self.models, self.copy_of = tuple(models), copy_of
        self._run = run
        self._clients = clients

    async def send(
        self,
        model: ModelRef,
        request: ModelRequest,
        key: str,
        account: Account,
        record: Callable[[RecordedReply], None],
    ) -> RecordedReply:
        """Ask this model or, once that one is down, any other."""
        own = self._clients[model.number]
        for client in dict.fromkeys([own, *self._clients]):
            if client.failure:
                continue
            if client is not own:
                self._run.warn(f"{client.model.name} stands in for {model.name}. {own.failure}")
                if request.tools and not client.model.abilities.tools:
                    raise ToolsUnsupported(f"{client.model.name} does not take tools.")
            try:
                return await self._send(client, request, key, account, record)
            except (PromptTooLong, ToolsUnsupported):
                raise
            except ProviderError as error:
                client.failure = error
        assert own.failure
        raise own.failure

    async def _send(
        self,
        client: ModelClient,
        request: ModelRequest,
        key: str,
        account: Account,
        record: Callable[[RecordedReply], None],
    ) -> RecordedReply:
        def attributed(reply: ModelReply) -> RecordedReply:
            return RecordedReply(model=client.model.name, reply=reply)

        await client.open()
        async with self._run.clock.deadline(self._run.clock.margin(account.reserve_calls)):
            return attributed(
                await client.send(request, key, account, lambda r: record(attributed(r)))
            )

    async def close(self) -> None:
        for client in self._clients:
            await client.close()
