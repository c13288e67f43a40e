"""Letting one request write a shared prefix to the provider's cache before the others read it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress

from mullover.core.model import ModelRequest

LONGEST_WAIT = 10  # seconds; hidden thinking gives no sign that the prompt has been read
_SHORTEST_CACHED = 3000  # characters; providers cache nothing under about 1,000 tokens
_CACHED_FOR = 240  # seconds; providers keep a prefix for five minutes from its last use


class SharedPrefixes:
    def __init__(self, *, cached: bool) -> None:
        self._cached = cached
        self._written: dict[int, tuple[asyncio.Event, float]] = {}

    @asynccontextmanager
    async def in_turn(self, request: ModelRequest) -> AsyncIterator[Callable[[], None]]:
        """Wait for any prefix that another request is writing, and take on the rest.

        Call the yielded function once the reply has begun, to let those that wait go ahead.
        """
        writing = asyncio.Event()
        try:
            for prefix in _prefixes(request) if self._cached else ():
                now = time.monotonic()
                written, used = self._written.get(prefix, (writing, now))
                written = written if now - used < _CACHED_FOR else writing
                self._written[prefix] = written, now
                if written is not writing and not written.is_set():
                    with suppress(TimeoutError):
                        await asyncio.wait_for(written.wait(), LONGEST_WAIT)
            yield writing.set
        finally:
            writing.set()


def _prefixes(request: ModelRequest) -> Iterator[int]:
    """Yield a hash of each shared prefix that is long enough to be cached, shortest first."""
    prefix, size = hash(tuple(tool.name for tool in request.tools)), 0
    for message in request.messages:
        prefix, size = hash((prefix, message.role, message.content)), size + len(message.content)
        if message.shared and size >= _SHORTEST_CACHED:
            yield prefix
