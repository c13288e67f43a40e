"""Choosing the tests to trace, and recording each one's steps.

It reads `settings.json` beside it, and writes each test's record at once, in case it is killed.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
import threading
import time
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Iterator  # noqa: UP035

import pytest
from _pytest.runner import runtestprotocol

from .recording import Recording

_LONGEST_RERUN = 1.0  # seconds


class OutOfTime(BaseException):
    """Stops a test. It is not an Exception, which the code under test might catch."""


def pytest_configure(config: Any) -> None:
    if "PYTEST_CURRENT_TEST" not in os.environ:  # else one of the user's tests started this run
        settings = Path(__file__).with_name("settings.json").read_text(encoding="utf-8")
        config.pluginmanager.register(Tracer(json.loads(settings)))


class Tracer:
    """Traces the failing tests, and then as many of the nearest passing ones as a budget allows.

    With the setting `whole`, every test runs to its end, traced or not. Otherwise the run serves
    only the trace, so a test that outruns its share of the budget is stopped.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings, self.whole = settings, settings["whole"]
        self.root = Path(os.environ["MULLOVER_ROOT"]).resolve()
        self.locate = lru_cache(maxsize=None)(self.relative_to_root)
        self.failing: set[Any] = set()
        self.ranks: dict[Any, int] = {}
        """The passing tests, each with its place in the order of nearness to a failing one."""
        self.waiting: list[int] = []
        self.spent = {True: 0.0, False: 0.0}
        self.traced = {True: 0, False: 0}
        self.suspects: set[Any] = set()
        """The code objects that failing tests ran."""
        self.recording: Recording | None = None
        self.seconds, self.failed = 0.0, False
        # Bind these now, since a test may replace `open`, `json` or the whole file system.
        self.encode = json.JSONEncoder().encode
        descriptor, _ = tempfile.mkstemp(".trace", dir=os.environ["MULLOVER_IO"])
        self.records = os.fdopen(descriptor, "wb")

    def pytest_unconfigure(self) -> None:
        self.records.close()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        order = {self.name(item): at for at, item in enumerate(items)}
        positions = [order[name] for name in self.settings["failing"] if name in order]
        if not positions:  # another pytest in the same command
            return
        nearest = sorted(order[name] for name in self.settings["passing"] if name in order)
        nearest.sort(key=lambda at: min(abs(at - other) for other in positions[:20]))
        failing = interleaved([items[at] for at in positions])[: self.settings["max_failing"]]
        passing = interleaved([items[at] for at in nearest])
        self.failing, self.ranks = set(failing), {item: at for at, item in enumerate(passing)}
        self.waiting = list(range(len(passing)))
        # Failing tests go first, or a cache that another test fills would hide the code behind it.
        others = [item for item in items if item not in self.failing] if self.whole else passing
        items[:] = failing + others

    def name(self, item: Any) -> str:
        """Return the test's id, with its file relative to the repository's root."""
        file = str(getattr(item, "path", None) or item.fspath)
        return f"{self.locate(file)}::{item.nodeid.partition('::')[2]}"

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Iterator[None]:
        is_failing, began = item in self.failing, time.monotonic()
        if not (is_failing or self.can_afford(item)):
            yield
            return
        has_large_share = is_failing and self.spent[True] < 1
        recording = self.begin(item, 0.75 if has_large_share else 0.1)
        yield
        seconds = time.monotonic() - began
        waited = 0 if self.whole else seconds / self.settings["seconds"]
        self.spent[is_failing] += max(recording.events / self.settings["events"], waited)
        self.traced[is_failing] += 1
        if is_failing:
            self.suspects.update(recording.steps)
        # Out of order or traced, a test may end otherwise. Then it says nothing of the fault.
        if (has_large_share or not is_failing) if recording.is_cut else self.failed == is_failing:
            steps, calls = recording.by_file(), recording.distinct_calls()
            record = {"test": self.name(item), "steps": steps, "calls": calls}
            self.write(record)
            is_first = is_failing and sum(self.traced.values()) == 1
            if is_first and not recording.is_cut and seconds < _LONGEST_RERUN:
                self.rerun(item, nextitem, record)
        self.recording = None
        if self.spent[False] > 1 and not self.whole:
            item.session.shouldstop = "enough was traced"

    def begin(self, item: Any, share: float) -> Recording:
        # A passing test matters only where it runs the same code as a failing one. Under xdist,
        # other processes may have run some of those.
        knows_suspects = item not in self.failing and self.traced[True] == len(self.failing)
        self.seconds, self.failed = self.settings["seconds"] * share, False
        self.recording = Recording(
            self.locate,
            limit=self.settings["events"] * share,
            on_limit=None if self.whole else self.interrupt,
            only=self.suspects if knows_suspects else None,
            with_values=self.name(item) in self.settings["with_values"],
        )
        return self.recording

    def rerun(self, item: Any, nextitem: Any, record: dict[str, Any]) -> None:
        """Trace the first test again, unreported, to tell its own steps from one-time set-up."""
        recording = self.begin(item, 0.75)
        with suppress(Exception):  # Some plugins' tests cannot run twice.
            runtestprotocol(item, log=False, nextitem=nextitem)
            self.write({**record, "steps_again": recording.by_file()})

    def write(self, record: dict[str, Any]) -> None:
        self.records.write(self.encode(record).encode() + b"\n")
        self.records.flush()

    def can_afford(self, item: Any) -> bool:
        """Whether the budget covers this passing test, and the nearer ones that are yet to run."""
        if item not in self.ranks:
            return False
        nearer = bisect_left(self.waiting, self.ranks.pop(item))
        del self.waiting[nearer]
        mean = self.spent[False] / max(self.traced[False], 1)
        return self.spent[False] + nearer * mean <= 1

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.failed |= report.failed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Iterator[None]:
        yield from self.tracing()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        yield from self.tracing()

    def tracing(self) -> Iterator[None]:
        if not self.recording:
            yield
            return
        if not self.whole:
            signal.signal(signal.SIGALRM, self.interrupt)
            signal.setitimer(signal.ITIMER_REAL, self.seconds, 0.2)
        enter, settrace, before = self.recording.enter, sys.settrace, sys.gettrace()
        threading.settrace(enter)
        # Hypothesis and coverage tools would put their own tracer in the place of this one.
        sys.settrace = lambda _: settrace(enter)
        settrace(enter)
        try:
            yield
        finally:
            if not self.whole:
                signal.setitimer(signal.ITIMER_REAL, 0)
            settrace(before)
            sys.settrace = settrace
            threading.settrace(None)

    def interrupt(self, *_: object) -> None:
        if self.recording:
            self.recording.is_cut = True
        raise OutOfTime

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
