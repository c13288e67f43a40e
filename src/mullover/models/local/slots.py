"""Placing requests on the server's slots, so that a shared prefix is computed once.

Slots share nothing, a busy one cannot be copied, and on a CPU the prompt is most of the cost.
So prompts are read one at a time, each on top of the longest prefix at hand, and saved to a file
for those that follow. Replies are then generated together.
"""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mullover.core.errors import ProviderError
from mullover.models.local.client import Client, Completion, Tokens
from mullover.models.local.sampling import Sampling

WORTH_COPYING = 24
"""Fewer tokens than this are computed about as fast as a slot is saved or restored."""
_SHORT_TAIL = 0.25  # of the prompt


@dataclass
class _Slot:
    id: int
    tokens: Tokens = ()
    busy: bool = False


@dataclass(frozen=True)
class Lease:
    """A slot that has read most of a prompt, and serves no other request."""

    prompt: Tokens
    computed: int
    """Tokens of the prompt that were computed so far."""
    complete: Callable[[Tokens, Sampling, Callable[[str], None]], Awaitable[Completion]]


class Slots:
    def __init__(self, client: Client, count: int, folder: Path, *, saved_tokens: int) -> None:
        """Manage `count` slots. The server saves them in `folder`, up to `saved_tokens` in all."""
        self._client = client
        self._slots = [_Slot(number) for number in range(count)]
        self._free = asyncio.Semaphore(count)
        self._reading = asyncio.Lock()
        self._folder = folder
        self._capacity = saved_tokens
        self._saved: dict[str, Tokens] = {}  # By file, the least recently used first.
        self._in_flight: list[Tokens] = []
        self._files = (f"{number}.slot" for number in itertools.count())

    @asynccontextmanager
    async def lease(self, prompt: Tokens) -> AsyncIterator[Lease]:
        head = prompt[:-1]  # The reply is sampled from computing the last token.
        self._in_flight.append(head)
        try:
            async with self._take(prompt) as slot:
                async with self._reading:
                    await self._restore(slot, head)
                    computed = await self._read(slot, head)
                yield Lease(prompt, computed, partial(self._run, slot))
        finally:
            self._in_flight.remove(head)

    @asynccontextmanager
    async def _take(self, prompt: Tokens) -> AsyncIterator[_Slot]:
        """Take the idle slot with the longest matching prefix; on a tie, the emptiest."""
        async with self._free:
            idle = (slot for slot in self._slots if not slot.busy)
            slot = max(idle, key=lambda s: (common_prefix(s.tokens, prompt), -len(s.tokens)))
            slot.busy = True
            try:
                yield slot
            finally:
                slot.busy = False

    async def _restore(self, slot: _Slot, prompt: Tokens) -> None:
        """Load the file that holds most of the prompt, if that beats what the slot holds."""
        file, length = self._best_saved(prompt)
        if length - common_prefix(slot.tokens, prompt) < WORTH_COPYING:
            return
        self._saved[file] = self._saved.pop(file)
        slot.tokens = ()
        with suppress(ProviderError):  # The files only save time.
            await self._client.restore(slot.id, file)
            slot.tokens = self._saved[file]

    async def _read(self, slot: _Slot, prompt: Tokens) -> int:
        """Evaluate the prompt unless a file has nearly all of it. Return the tokens computed."""
        saved = self._best_saved(prompt)[1]
        if len(prompt) - saved < WORTH_COPYING:
            return 0
        reply = await self._run(slot, prompt, Sampling({"n_predict": 0}), lambda _: None)
        # A file holds the whole prompt, so a short tail is worth one only if another wants it.
        wanting = sum(common_prefix(p, prompt) - saved >= WORTH_COPYING for p in self._in_flight)
        if wanting > 1 or saved < (1 - _SHORT_TAIL) * len(prompt):
            await self._save(slot, prompt)
        return reply.computed

    async def _save(self, slot: _Slot, prompt: Tokens) -> None:
        self._evict(len(prompt))
        file = next(self._files)
        self._saved[file] = ()  # Listed at once, so that a half-written file is removed too.
        with suppress(ProviderError):
            await self._client.save(slot.id, file)
            self._saved[file] = prompt

    async def _run(
        self, slot: _Slot, prompt: Tokens, sampling: Sampling, on_text: Callable[[str], None]
    ) -> Completion:
        # If this is cancelled, the slot is sure to hold only what it had of the prompt before.
        slot.tokens = prompt[: common_prefix(slot.tokens, prompt)]
        reply = await self._client.complete(slot.id, prompt, sampling, on_text)
        slot.tokens = prompt
        return reply

    def _best_saved(self, prompt: Tokens) -> tuple[str, int]:
        lengths = ((file, common_prefix(tokens, prompt)) for file, tokens in self._saved.items())
        return max(lengths, key=lambda pair: pair[1], default=("", 0))

    def _evict(self, needed: int) -> None:
        for file, tokens in list(self._saved.items()):
            if not tokens or needed + sum(map(len, self._saved.values())) > self._capacity:
                del self._saved[file]
                (self._folder / file).unlink(missing_ok=True)


def common_prefix(first: Tokens, second: Tokens) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
