"""A program that runs `debug` up to its first patch, and prints the result as `--json` does.

Its argument is the keywords of `solve`, as JSON. No setting ends a run there, since a failed
attempt is always followed by another. So this cancels the run, whose requests up to that point
are exactly those of a whole one.
"""

import asyncio
import json
import sys
from contextlib import suppress
from typing import Any

import mullover
from mullover.core.result import Failure

_PATCH_STEP = "solution"


class FirstPatch:
    """Follows a run's events, and cancels it once the model has finished a patch."""

    def __init__(self) -> None:
        self.result: mullover.Result | None = None
        self._task = asyncio.current_task()
        self._more_edits = False

    def __call__(self, event: mullover.Event) -> None:
        if event.kind == "started":
            print(f"Run {event.run_id}: {event.text}", file=sys.stderr)
        elif event.kind == "thought" and event.thought.kind != _PATCH_STEP:
            arguments = event.thought.data.get("arguments")
            self._more_edits |= isinstance(arguments, dict) and bool(arguments.get("more"))
        elif event.kind == "thought":
            if not (self._more_edits or self.result):
                # Read now, since the next call is booked before the cancellation arrives.
                self.result = mullover.load(event.run_id)
                self._task.cancel()
            self._more_edits = False


async def first_patch(**keywords: Any) -> mullover.Result:
    watcher = FirstPatch()
    with suppress(asyncio.CancelledError):
        ended = await mullover.solve(task="debug", no_audit=True, on_event=watcher, **keywords)
    if watcher.result:
        return watcher.result.model_copy(update={"stop_reason": "finished"})
    return ended


def main() -> None:
    keywords = json.loads(sys.argv[1])
    keywords["budget"] = mullover.Budget(**keywords["budget"])
    loop = asyncio.new_event_loop()  # `asyncio.run` would pass Ctrl-C off as the first patch
    try:
        result = loop.run_until_complete(first_patch(**keywords))
    except mullover.MulloverError as error:
        result = mullover.Result(run_id=error.run_id, stop_reason="error", error=Failure.of(error))
    print(result.to_json())


if __name__ == "__main__":
    main()
