"""Choosing the calls to vary, and writing down how each variation ends.

It runs once on each tree. Every choice depends only on the test and the call, so that both runs
try the same inputs.
"""

from __future__ import annotations

import json
import os
import tempfile
import threading
from collections import Counter
from functools import partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any
from zlib import crc32

from .calls import Call
from .isolation import forked
from .variations import Variation, variations

_CALLS_OF_A_FUNCTION = 5
_CALLS_IN_A_FAILING_TEST = 3
_VARIATIONS_OF_THE_FIRST, _VARIATIONS = 48, 12
_INPUTS = 150
"""For the failing tests, and as many again for the others."""
_ENTRIES_IN_A_TEST = 20


class Recorder:
    def __init__(self) -> None:
        folder = Path(__file__).parent
        self.settings = json.loads((folder / "settings.json").read_bytes())
        self.root = os.path.realpath(os.environ["MULLOVER_ROOT"]) + os.sep
        self.test_files, self.only = set(self.settings["test_files"]), self.settings["only"]
        self.is_replaying = self.reached = False
        self.entries: Counter[object] = Counter()
        self.calls: Counter[object] = Counter()
        self.inputs: Counter[bool] = Counter()
        self.seconds: dict[bool, float] = {True: 0.0, False: 0.0}
        self.seen: set[object] = set()
        self.paths: dict[str, str] = {}
        # Bind these now, since a test may replace `open`, `json` or the whole file system.
        self.encode = json.JSONEncoder().encode
        self.records = os.fdopen(tempfile.mkstemp(".replay", dir=folder.parent)[0], "wb", 0)

    def enter(
        self,
        frame: FrameType,
        annotations: dict[str, str],
        constants: list[object],
        examples: list[str],
    ) -> None:
        """Vary this call of a changed function, and the call by which the test came to it."""
        self.reached = True
        if self.is_replaying or threading.current_thread() is not threading.main_thread():
            return
        self.is_replaying = True
        try:
            outermost, test = self.caller(frame)
            if frame.f_code not in self.seen:
                self.seen.add(frame.f_code)
                self.write({"function": self.name(frame.f_code)})
                self.try_examples(frame, examples)
            self.entries[test, frame.f_code] += 1
            if self.entries[test, frame.f_code] <= _ENTRIES_IN_A_TEST:
                # Only the caller can know what a helper may be given, unless a test calls it.
                is_interface = outermost is frame or _is_public(frame.f_code)
                self.vary(frame, test, annotations, constants, is_interface)
                if outermost is not frame:
                    self.vary(outermost, test, None, constants, True)
        finally:
            self.is_replaying = False

    def caller(self, frame: FrameType) -> tuple[FrameType, str]:
        """Return the project's outermost function on the stack, and the test that called it."""
        outermost, test = frame, ""
        above: FrameType | None = frame
        while above:
            path, name = self.path(above.f_code), above.f_code.co_name
            if path in self.test_files:
                test = name if name.lower().startswith("test") or not test else test
            elif path and not test and not name.startswith("<"):
                outermost = above
            above = above.f_back
        return outermost, os.environ.get("PYTEST_CURRENT_TEST", test).rpartition(" (")[0] or test

    def vary(
        self,
        frame: FrameType,
        test: str,
        annotations: dict[str, str] | None,
        constants: list[object],
        is_interface: bool,
    ) -> None:
        code, failing = frame.f_code, self.is_failing(test)
        in_test = (code, test if failing else test.partition("[")[0])
        if (
            self.calls[in_test] >= (_CALLS_IN_A_FAILING_TEST if failing else 1)
            or self.calls[code, failing] >= _CALLS_OF_A_FUNCTION
            or not self.can_afford(failing)
            or not (call := Call.of(frame))
            or (code, failing, call.fingerprint) in self.seen
        ):
            return
        self.seen.add((code, failing, call.fingerprint))
        self.calls.update([in_test, (code, failing)])
        seed = f"{test} {self.name(code)} {self.calls[in_test]} {call.source()}"
        if self.only is not None and seed not in self.only:
            return

        facts = {"seed": seed, "function": self.name(code), "test": test, "failing": failing}
        facts["is_interface"] = is_interface
        first, again = self.replay(call, failing), self.replay(call, failing)
        stable = first.get("digest") == again.get("digest")
        self.write({**facts, **first, "stable": stable, "source": call.script(test)})
        if first["kind"] in ("hung", "skipped"):
            return
        for variation in self.chosen(seed, variations(call, annotations, constants), code, failing):
            if self.can_afford(failing):
                outcome = {**self.replay(call, failing, variation), "distance": variation.distance}
                shown = {"variation": variation.label, "source": call.script(test, variation)}
                self.write({**facts, **outcome, **shown, "stable": stable})

    def chosen(
        self, seed: str, found: list[Variation], code: CodeType, failing: bool
    ) -> list[Variation]:
        if self.only is not None:
            return [variation for variation in found if variation.label in self.only[seed]]
        # Shuffled by the call, so that different calls try different variations.
        found.sort(
            key=lambda one: (one.distance == "near", crc32(ascii((seed, one.label)).encode()))
        )
        return found[: _VARIATIONS_OF_THE_FIRST if self.calls[code, failing] == 1 else _VARIATIONS]

    def replay(
        self, call: Call, failing: bool, variation: Variation | None = None
    ) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            self.reached = False
            return {**call.outcome(variation, self.path), "reached": self.reached}

        outcome = forked(work, self.settings["call_seconds"])
        self.inputs[failing] += 1
        self.seconds[failing] += outcome["seconds"]
        return outcome

    def try_examples(self, frame: FrameType, examples: list[str]) -> None:
        for number, example in enumerate(examples, 1):
            work = partial(Call.example, examples[:number], frame.f_globals)
            outcome = forked(work, self.settings["example_seconds"])
            self.write({**outcome, "example": example, "function": self.name(frame.f_code)})

    def can_afford(self, failing: bool) -> bool:
        return self.inputs[failing] < _INPUTS and self.seconds[failing] < self.settings["seconds"]

    def is_failing(self, test: str) -> bool:
        """Whether it is a failing test. Where only the exit status is known, any may be."""
        titles, title = self.settings["failing"], test.rpartition("::")[2]
        return titles is None or title in titles

    def path(self, code: CodeType) -> str:
        """Return the file relative to the repository's root, or nothing if it lies outside."""
        file = code.co_filename
        if file not in self.paths:
            real = os.path.realpath(file)
            inside = real.startswith(self.root) and "site-packages" not in real and file[:1] != "<"
            self.paths[file] = real[len(self.root) :] if inside else ""
        return self.paths[file]

    def name(self, code: CodeType) -> str:
        return f"{self.path(code)}::{getattr(code, 'co_qualname', code.co_name)}"

    def write(self, record: dict[str, Any]) -> None:
        self.records.write(self.encode(record).encode() + b"\n")


def _is_public(code: CodeType) -> bool:
    name = code.co_name
    is_inner = "<locals>" in getattr(code, "co_qualname", "")
    return not is_inner and (not name.startswith("_") or name.endswith("__"))
