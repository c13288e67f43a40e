"""The monty tier: a portable interpreter with no access to the machine, for snippets only."""

import time
from importlib.util import find_spec

from mullover.core.errors import SandboxError
from mullover.workspace.runner import CommandResult

TIER = "monty"
WARNING = (
    "Programs run in the monty interpreter, which lacks most of Python's library and cannot see "
    "your files. Install bubblewrap for real Python."
)
_MEMORY = 1024**3


def is_installed() -> bool:
    return find_spec("pydantic_monty") is not None


async def run(program: str, seconds: float) -> CommandResult:
    if not is_installed():
        raise SandboxError("--sandbox monty is not installed. Run: pip install 'mullover[monty]'")
    from pydantic_monty import AsyncMonty, CollectString, MontyError, ResourceLimits

    limits = ResourceLimits(max_feed_duration_secs=seconds, max_memory=_MEMORY)
    printed, began, failure = CollectString(), time.monotonic(), ""
    async with (
        AsyncMonty(request_timeout=2 * seconds) as pool,
        pool.checkout(limits=limits) as session,
    ):
        try:
            await session.feed_run(program, print_callback=printed)
        except MontyError as error:
            failure = str(error) or type(error).__name__
    return CommandResult(
        int(bool(failure)), printed.output + failure, time.monotonic() - began, None, {}
    )
