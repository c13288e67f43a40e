"""A pytest plugin that records which of the repository's lines each test runs.

It runs in the user's Python, so it needs only the standard library and suits old versions.
It reads `plan.json` beside it, and writes each test's record at once, in case it is killed.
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
    """Not an Exception, which the code under test might catch and carry on."""


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    plan = json.loads(Path(__file__).with_name("plan.json").read_text(encoding="utf-8"))
    config.pluginmanager.register(Tracer(plan))


class Tracer:
    """The targets have one budget and the passing tests another. Each test gets a share."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.root = Path(os.environ["MULLOVER_ROOT"]).resolve()
        self.targets: set[Any] = set()
        self.passing: set[Any] = set()
        self.locate = lru_cache(maxsize=None)(self.from_top)
        self.steps: dict[str, set[tuple[int, int]]] = {}
        self.spent = {True: 0.0, False: 0.0}
        self.failed = self.cut_short = False
        self.budget, self.events, self.share, self.limit = plan["events"], 0, 0.0, 0.0

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        order = {self.name(item): at for at, item in enumerate(items)}
        failing = sorted(order[name] for name in self.plan["targets"] if name in order)
        if not failing:  # another pytest in the same command, or one that a test started
            return
        nearest = sorted(order[name] for name in self.plan["passing"] if name in order)
        nearest.sort(key=lambda at: min(abs(at - target) for target in failing[:20]))
        targets = varied([items[at] for at in failing])[: self.plan["most"]]
        passing = varied([items[at] for at in nearest])
        self.targets, self.passing = set(targets), set(passing)
        items[:] = targets + passing

    def name(self, item: Any) -> str:
        """The test's id, with its file counted from the repository's top."""
        file = str(getattr(item, "path", None) or item.fspath)
        return f"{self.locate(file)}::{item.nodeid.partition('::')[2]}"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        is_target, began = item in self.targets, time.monotonic()
        self.steps, self.events, self.failed, self.cut_short = {}, 0, False, False
        patient = is_target and self.spent[True] < 1
        self.share = 0.75 if patient else 0.05
        yield
        seconds = time.monotonic() - began
        self.spent[is_target] += max(self.events / self.budget, seconds / self.plan["seconds"])
        # Out of order or traced, a test may end otherwise. Then it says nothing of the fault.
        telling = (patient or not is_target) if self.cut_short else self.failed == is_target
        if self.steps and telling:
            steps = {path: list(seen) for path, seen in list(self.steps.items())}
            with Path(__file__).with_name(f"{os.getpid()}.steps").open("a") as records:
                records.write(json.dumps({"failed": is_target, "steps": steps}) + "\n")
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
        if item not in self.targets and item not in self.passing:
            yield
            return
        self.limit = self.budget * self.share
        signal.signal(signal.SIGALRM, self.interrupt)
        signal.setitimer(signal.ITIMER_REAL, self.plan["seconds"] * self.share, 0.2)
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

    def from_top(self, filename: str) -> str | None:
        if filename.startswith("<") or "site-packages" in filename:
            return None
        try:
            return Path(filename).resolve().relative_to(self.root).as_posix()
        except (ValueError, OSError):
            return None


def varied(items: list[Any]) -> list[Any]:
    """In order, but one case of each parametrised test before the next of any."""
    seen: Counter[str] = Counter()
    turns = []
    for item in items:
        function = item.nodeid.partition("[")[0]
        turns.append(seen[function])
        seen[function] += 1
    return [items[at] for at in sorted(range(len(items)), key=lambda at: min(turns[at], 8))]
