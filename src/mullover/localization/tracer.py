"""A pytest plugin that records which of the repository's lines each test runs.

It runs in the user's Python, so it needs only the standard library and suits old versions.
It reads `settings.json` beside it, and writes each test's record at once, in case it is killed.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from collections import Counter
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, Iterator  # noqa: UP035

import pytest


class OutOfTime(BaseException):
    """Stops a test. It is not an Exception, which the code under test might catch."""


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    settings = json.loads(Path(__file__).with_name("settings.json").read_text(encoding="utf-8"))
    config.pluginmanager.register(Tracer(settings))


class Tracer:
    """Traces each test within its share of a budget: one for failing tests, one for passing."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.root = Path(os.environ["MULLOVER_ROOT"]).resolve()
        self.failing: set[Any] = set()
        self.passing: set[Any] = set()
        self.locate = lru_cache(maxsize=None)(self.relative_to_root)
        self.steps: dict[str, set[tuple[int, int]]] = {}
        self.spent = {True: 0.0, False: 0.0}
        self.failed = self.cut_short = False
        self.budget, self.events, self.share, self.limit = settings["events"], 0, 0.0, 0.0

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        order = {self.name(item): at for at, item in enumerate(items)}
        positions = sorted(order[name] for name in self.settings["failing"] if name in order)
        if not positions:  # another pytest in the same command, or one that a test started
            return
        nearest = sorted(order[name] for name in self.settings["passing"] if name in order)
        nearest.sort(key=lambda at: min(abs(at - other) for other in positions[:20]))
        failing = interleaved([items[at] for at in positions])[: self.settings["max_failing"]]
        passing = interleaved([items[at] for at in nearest])
        self.failing, self.passing = set(failing), set(passing)
        items[:] = failing + passing

    def name(self, item: Any) -> str:
        """Return the test's id, with its file relative to the repository's root."""
        file = str(getattr(item, "path", None) or item.fspath)
        return f"{self.locate(file)}::{item.nodeid.partition('::')[2]}"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        is_failing, began = item in self.failing, time.monotonic()
        self.steps, self.events, self.failed, self.cut_short = {}, 0, False, False
        has_large_share = is_failing and self.spent[True] < 1
        self.share = 0.75 if has_large_share else 0.05
        yield
        seconds = time.monotonic() - began
        self.spent[is_failing] += max(self.events / self.budget, seconds / self.settings["seconds"])
        # Out of order or traced, a test may end otherwise. Then it says nothing of the fault.
        is_informative = (
            (has_large_share or not is_failing) if self.cut_short else self.failed == is_failing
        )
        if self.steps and is_informative:
            steps = {path: list(seen) for path, seen in list(self.steps.items())}
            with Path(__file__).with_name(f"{os.getpid()}.steps").open("a") as records:
                records.write(json.dumps({"failed": is_failing, "steps": steps}) + "\n")
        if self.spent[False] > 1 and self.passing:
            item.session.shouldstop = "enough was traced"

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.failed |= report.failed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self, item: Any) -> Iterator[None]:
        yield from self.traced(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        yield from self.traced(item)

    def traced(self, item: Any) -> Iterator[None]:
        if item not in self.failing and item not in self.passing:
            yield
            return
        self.limit = self.budget * self.share
        signal.signal(signal.SIGALRM, self.interrupt)
        signal.setitimer(signal.ITIMER_REAL, self.settings["seconds"] * self.share, 0.2)
        threading.settrace(self.enter)
        settrace = sys.settrace
        settrace(self.enter)
        try:
            # Hypothesis and coverage tools would put their own tracer in the place of this one.
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(sys, "settrace", lambda _: settrace(self.enter))
                yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            settrace(None)
            threading.settrace(None)

    def interrupt(self, *_: object) -> None:
        self.cut_short = True
        raise OutOfTime

    def enter(self, frame: FrameType, *_: object) -> Any:
        """Record steps from line to line, since a wrong condition shows in the way it leads."""
        self.events += 1
        if self.events > self.limit:
            self.interrupt()
        path = self.locate(frame.f_code.co_filename)
        if path is None:
            return None
        steps, previous = self.steps.setdefault(path, set()), 0

        def step(frame: FrameType, event: str, value: object) -> Any:
            nonlocal previous
            self.events += 1
            if self.events > self.limit:
                self.interrupt()
            if event == "line":
                steps.add((previous, frame.f_lineno or 0))
                previous = frame.f_lineno or 0
            elif event == "return":
                steps.add((previous, -1 if value is True else -2 if value is False else 0))
            return step

        return step

    def relative_to_root(self, filename: str) -> str | None:
        if filename.startswith("<") or "site-packages" in filename:
            return None
        try:
            return Path(filename).resolve().relative_to(self.root).as_posix()
        except (ValueError, OSError):
            return None


def interleaved(items: list[Any]) -> list[Any]:
    """Reorder so that every parametrised test has one case before any has its next."""
    seen: Counter[str] = Counter()
    turns = []
    for item in items:
        function = item.nodeid.partition("[")[0]
        turns.append(seen[function])
        seen[function] += 1
    return [items[at] for at in sorted(range(len(items)), key=lambda at: min(turns[at], 8))]
