"""A plugin that reports each test of the user's pytest, in the sandbox. PYTEST_DONT_REWRITE

It writes a line of JSON for each event as it happens, so that a hang or a crash still names the
test that was running. It must work on Python 3.7 and pytest 6, and import nothing of mullover's.
"""

from __future__ import annotations

import faulthandler
import json
import os
import re
import signal
import tempfile
from pathlib import Path
from typing import Any

import pytest

_FRAME = re.compile(r"^(?!E )([^\s<].*?)(?=:\d+: in )", re.MULTILINE)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    # With either of these, one of the user's tests started this run.
    if "PYTEST_CURRENT_TEST" not in os.environ and "MULLOVER_TESTING" not in os.environ:
        recorder = Recorder()
        early_config.pluginmanager.register(recorder)
        early_config.add_cleanup(recorder.close)


class Recorder:
    """Writes the events of one pytest process."""

    def __init__(self) -> None:
        folder = Path(os.environ["MULLOVER_IO"])
        self.root = Path(os.environ["MULLOVER_ROOT"]).resolve()
        self.cwd = Path.cwd()
        only = folder / "only.json"
        self.only = set(json.loads(only.read_bytes())) if only.exists() else None
        self.names: dict[str, str] = {}
        self.relaying = False
        # Bind these now, since a test may replace `open`, `json` or the whole file system.
        self.encode = json.JSONEncoder().encode
        descriptor, path = tempfile.mkstemp(".events", dir=folder)
        self.events = os.fdopen(descriptor, "wb")
        self.stack = Path(path).with_suffix(".stack").open("ab", buffering=0)
        faulthandler.register(signal.SIGTERM, self.stack, all_threads=False, chain=True)
        self.emit("begin", runner="pytest", environment=os.environ.get("TOX_ENV_NAME"))

    def emit(self, event: str, **facts: object) -> None:
        if event == "end" or not self.relaying:
            self.events.write(self.encode({"event": event, **facts}).encode() + b"\n")
            self.events.flush()

    def close(self) -> None:
        self.emit("end")
        faulthandler.unregister(signal.SIGTERM)
        self.events.close()
        self.stack.close()

    def relative(self, path: object) -> str:
        full = os.path.normpath(self.cwd / str(path))
        return full[len(str(self.root)) + 1 :] if full.startswith(f"{self.root}/") else full

    def file_of(self, node: Any) -> str:
        return self.relative(getattr(node, "path", None) or node.fspath)

    def name(self, node: Any) -> str:
        """Return the node's id, with its file relative to the repository's root."""
        _, colons, rest = node.nodeid.partition("::")
        self.names[node.nodeid] = self.file_of(node) + colons + rest
        return self.names[node.nodeid]

    def explain(self, report: Any) -> str:
        return _FRAME.sub(lambda frame: self.relative(frame[0]), report.longreprtext)

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: Any) -> None:
        # A run that stops at the first failure would hide what else passes, and so what is broken.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.option.tbstyle = "short"
        config.option.showlocals = config.option.fulltrace = False

    def pytest_sessionstart(self, session: Any) -> None:
        # xdist's controller only relays what its workers record for themselves.
        self.relaying = session.config.pluginmanager.has_plugin("dsession")
        if not self.relaying:
            # A pytest that a test starts may have an import path without our plugins on it.
            plugins = os.environ.pop("PYTEST_PLUGINS", "").split(",")
            others = ",".join(plugin for plugin in plugins if not plugin.startswith("mullover_"))
            if others:
                os.environ["PYTEST_PLUGINS"] = others

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        test = self.name(collector)
        self.emit("start", test=test)
        result = yield
        if result.excinfo is None:
            report = result.get_result()
            if not report.passed:
                self.emit(report.outcome, test=test, text=self.explain(report))
            self.emit("loaded", test=test)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.only is not None:
            items[:] = [item for item in items if self.is_wanted(self.name(item), self.only)]

    @staticmethod
    def is_wanted(test: str, only: set[str]) -> bool:
        # Every case of a function runs, since the ids of cases can change from run to run.
        file, _, rest = test.partition("::")
        return file in only or f"{file}::{rest.partition('[')[0]}" in only

    def pytest_collection_finish(self, session: Any) -> None:
        files = {self.file_of(item) for item in session.items if self.is_from_test_file(item)}
        self.emit("collected", tests=list(map(self.name, session.items)), files=sorted(files))

    def is_from_test_file(self, item: Any) -> bool:
        # Doctests and linters make items of the product's own modules too.
        return isinstance(item, pytest.Function) or not self.file_of(item).endswith(".py")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.stack.truncate(0)  # forked children of earlier tests write here too
        self.emit("start", test=self.names.get(nodeid, nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = self.names.get(report.nodeid, report.nodeid)
        is_subtest = hasattr(report, "context")
        # Before pytest 9, a subtest that passes may go unreported.
        if is_subtest and not report.skipped and hasattr(pytest, "Subtests"):
            label = report.head_line.partition(" ")[2]
            self.emit("subtest", test=test, label=label, passed=report.passed)
        if report.failed:
            self.emit("failed", test=test, text=self.explain(report))
        elif not is_subtest and (report.skipped or (report.passed and report.when == "call")):
            self.emit(report.outcome, test=test, seconds=report.duration)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.emit("finish", test=self.names.get(nodeid, nodeid))
