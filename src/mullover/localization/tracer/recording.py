"""The trace functions, which record one test's steps and calls."""

from __future__ import annotations

import sys
from collections import Counter
from dis import opname
from inspect import CO_ASYNC_GENERATOR, CO_GENERATOR, CO_OPTIMIZED
from types import CodeType, FrameType
from typing import Any, Callable  # noqa: UP035

from .values import arguments, describe

_settrace = sys.settrace
_MAX_CALLS = 5_000
_MAX_CALLS_OF_ONE = 200
_MAX_PATHS = 8
_MAX_YIELDS = 3


class Recording:
    """Records steps from line to line, since a wrong condition shows in the way it leads.

    A step from line 0 enters a function. One to 0 leaves it, and one to -1 or -2 returns True or
    False. After `limit` calls and lines it calls `on_limit`, if there is one, and stops.
    """

    def __init__(
        self,
        locate: Callable[[str], str | None],
        *,
        limit: float,
        on_limit: Callable[[], None] | None,
        only: set[CodeType] | None,
        with_values: bool,
    ) -> None:
        self.locate, self.limit, self.on_limit = locate, limit, on_limit
        self.only, self.with_values = only, with_values
        self.events, self.is_cut = 0, False
        self.steps: dict[CodeType, set[tuple[int, int]]] = {}
        self.calls: list[Call] = []
        self.counts: Counter[CodeType] = Counter()
        self.is_importing = False

    def enter(self, frame: FrameType, *_: object) -> Any:
        self.events += 1
        if self.events > self.limit:
            return self.stop()
        code = frame.f_code
        if self.is_importing or self.locate(code.co_filename) is None:
            return None
        if code.co_name == "<module>" and _is_imported(frame):
            # Only the first test to import a module runs its definitions, whatever its result.
            self.is_importing = True
            return self.until_imported
        if self.only is not None and code not in self.only:
            return None
        steps = self.steps.setdefault(code, set())
        return (self.with_values and self.watch(frame)) or self.follow(steps)

    def follow(self, steps: set[tuple[int, int]]) -> Any:
        previous = 0

        def step(frame: FrameType, event: str, value: object) -> Any:
            nonlocal previous
            self.events += 1
            if self.events > self.limit:
                return self.stop()
            if event == "line":
                line = frame.f_lineno or 0
                steps.add((previous, line))
                previous = line
            elif event == "return":
                steps.add((previous, -1 if value is True else -2 if value is False else 0))
            return step

        return step

    def watch(self, frame: FrameType) -> Call | None:
        """Return a trace function that records the call's values too, unless there are enough."""
        code, call = frame.f_code, frame.f_trace
        if call is None and code.co_flags & CO_OPTIMIZED and not code.co_name.startswith("<"):
            self.counts[code] += 1
            if self.counts[code] <= _MAX_CALLS_OF_ONE and len(self.calls) < _MAX_CALLS:
                call = Call(frame, self)
                self.calls.append(call)
        if not (isinstance(call, Call) and call.recording is self):
            return None
        call.step = self.follow(call.steps)  # anew each time that a generator is resumed
        return call

    def until_imported(self, frame: FrameType, event: str, value: object) -> Any:
        self.is_importing = event != "return"
        return self.until_imported

    def stop(self) -> None:
        self.is_cut = True
        if self.on_limit:
            self.on_limit()
        _settrace(None)

    def by_file(self) -> dict[str | None, list[tuple[int, int]]]:
        for call in list(self.calls):
            self.steps[call.code].update(call.steps)
        steps: dict[str | None, list[tuple[int, int]]] = {}
        for code, taken in list(self.steps.items()):
            steps.setdefault(self.locate(code.co_filename), []).extend(taken)
        return steps

    def distinct_calls(self) -> list[dict[str, Any]]:
        """Return, of each function, the last call that took each path through it."""
        by_path: dict[CodeType, dict[frozenset[tuple[int, int]], Call]] = {}
        for call in list(self.calls):
            latest, path = by_path.setdefault(call.code, {}), frozenset(call.steps)
            latest.pop(path, None)
            latest[path] = call
        return [
            {
                "path": self.locate(code.co_filename),
                "line": code.co_firstlineno,
                "name": code.co_name,
                "arguments": call.arguments,
                "outcome": call.outcome,
                "steps": list(path),
            }
            for code, latest in by_path.items()
            for path, call in list(latest.items())[-_MAX_PATHS:]
        ]


class Call:
    """A trace function for one call, which notes its arguments and how it ends."""

    def __init__(self, frame: FrameType, recording: Recording) -> None:
        self.code, self.recording = frame.f_code, recording
        self.arguments, self.outcome, self.error = arguments(frame), "", ""
        self.steps: set[tuple[int, int]] = set()
        self.step: Any = None
        self.yielded: list[str] = []

    def __call__(self, frame: FrameType, event: str, value: Any) -> Call:
        self.step(frame, event, value)
        if event == "exception":
            self.error = value[0].__name__
        elif event == "return":
            self.note_exit(opname[self.code.co_code[frame.f_lasti]], value)
        return self

    def note_exit(self, instruction: str, value: object) -> None:
        """Python reports a raise, a yield and an await as returns too."""
        error, self.error = self.error, ""
        is_generator = self.code.co_flags & CO_GENERATOR
        if error == "GeneratorExit" or self.code.co_flags & CO_ASYNC_GENERATOR:
            return
        if instruction.startswith("RETURN"):
            finished = self.outcome or "yielded nothing"
            self.outcome = finished if is_generator else f"returned {describe(value)}"
        elif not instruction.startswith(("YIELD", "RESUME")) and error:
            self.outcome = f"raised {error}"
        elif is_generator and len(self.yielded) <= _MAX_YIELDS:
            self.yielded.append(describe(value) if len(self.yielded) < _MAX_YIELDS else "...")
            self.outcome = f"yielded {', '.join(self.yielded)}"


def _is_imported(frame: FrameType) -> bool:
    """Whether the module is being imported, and not run as a script."""
    return frame.f_back is not None and "importlib" in frame.f_back.f_code.co_filename
