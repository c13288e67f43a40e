"""The progress of the replies that are being streamed, as one line."""

import time
from collections.abc import Callable

from mullover.core.text import count

_INTERVAL = 0.5  # seconds
_CHARACTERS_PER_TOKEN = 4


class StreamProgress:
    def __init__(self, show: Callable[[str], None]) -> None:
        """Pass each line to `show`, and an empty one once no reply is being streamed."""
        self._show = show
        self._characters: dict[int, int] = {}
        self._next = 0.0

    def update(self, attempt: int, characters: int) -> None:
        self._characters[attempt] = characters
        if (now := time.monotonic()) >= self._next:
            self._next = now + _INTERVAL
            tokens = -(-sum(self._characters.values()) // _CHARACTERS_PER_TOKEN)
            streams = count(len(self._characters), "stream")
            self._show(f"Receiving {streams}: about {count(tokens, 'token')} so far")

    def end(self, attempt: int) -> None:
        if self._characters.pop(attempt, None) and not self._characters:
            self._show("")
