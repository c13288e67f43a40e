"""A model's question to the person at the terminal."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

from mullover.api.options import OnQuestion
from mullover.core.text import printable


def question_handler(paused: Callable[[], AbstractContextManager[None]]) -> OnQuestion | None:
    """Return a function that asks on the terminal, or None if there is no terminal."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    one_at_a_time = asyncio.Lock()

    async def ask(question: str) -> str:
        async with one_at_a_time:
            with paused():
                return await _answer_to(question)

    return ask


async def _answer_to(question: str) -> str:
    # Not input() in a thread, which would block Ctrl-C and the end of the run.
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    print(f"\nThe model asks: {printable(question)}\n> ", end="", file=sys.stderr, flush=True)
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip() or "The user gave no answer."
