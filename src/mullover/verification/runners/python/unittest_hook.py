"""Reports each test of a unittest suite, whichever runner calls it: unittest's own or Django's.

It writes the same events as the pytest plugin.
"""

from __future__ import annotations

import faulthandler
import json
import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
}
_IMPORTED = re.compile(r'File "(.+)", line \d+, in <module>')
_LOADER_FRAME = re.compile(r'  File ".*/unittest/loader\.py".*\n(    .*\n)*')
_FIXTURE = re.compile(r"\w+ \((.+)\)")


def install(module: Any) -> None:
    call = module.BaseTestSuite.__call__

    def recorded(suite: Any, *args: Any, **kwargs: Any) -> Any:
        is_nested = "MULLOVER_TESTING" in os.environ or "PYTEST_CURRENT_TEST" in os.environ
        if is_nested or Recorder.active or not (args and _can_record(suite, args[0])):
            return call(suite, *args, **kwargs)
        recorder = Recorder(suite, args[0])
        try:
            return call(suite, *args, **kwargs)
        finally:
            recorder.close()

    module.BaseTestSuite.__call__ = recorded


def _can_record(suite: Any, result: Any) -> bool:
    """Whether the run is a usual one. A suite may be a generator, and a test any callable."""
    unittest = sys.modules["unittest"]

    def is_usual(test: Any) -> bool:
        if _is_suite(test):
            return isinstance(getattr(test, "_tests", None), list) and all(map(is_usual, test))
        return isinstance(test, unittest.TestCase)

    return (
        "MULLOVER_IO" in os.environ and isinstance(result, unittest.TestResult) and is_usual(suite)
    )


class Recorder:
    """Writes the events of one run of a suite."""

    active = False

    def __init__(self, suite: Any, result: Any) -> None:
        folder = Path(os.environ["MULLOVER_IO"])
        self.root = Path(os.environ["MULLOVER_ROOT"]).resolve()
        # Bind these now, since a test may replace `open`, `json` or the whole file system.
        self.encode = json.JSONEncoder().encode
        descriptor, path = tempfile.mkstemp(".events", dir=folder)
        self.events = os.fdopen(descriptor, "wb")
        self.stack = Path(path).with_suffix(".stack").open("ab", buffering=0)
        faulthandler.register(signal.SIGTERM, self.stack, all_threads=False, chain=True)
        self.began = perf_counter()
        self.files: dict[str, str] = {}
        self.skipped_subtests: set[str] = set()
        self.with_passes: set[str] = set()
        # Django's workers relay only the subtests that fail.
        self.sees_subtests = not hasattr(suite, "subsuites")
        Recorder.active, os.environ["MULLOVER_TESTING"] = True, "1"

        self.emit("begin", runner="unittest", environment=os.environ.get("TOX_ENV_NAME"))
        if self.sees_subtests and (folder / "only.json").exists():
            self.select(suite, set(json.loads((folder / "only.json").read_bytes())))
        self.collect(list(_cases(suite)))
        # A run that stops at the first failure would hide what else passes, and so what is broken.
        result.failfast = suite.failfast = False
        self.result = result
        self.originals: dict[str, Any] = {}
        for method in (*_OUTCOMES, "addSubTest", "startTest", "stopTest"):
            self.listen(method)

    def emit(self, event: str, **facts: object) -> None:
        self.events.write(self.encode({"event": event, **facts}).encode() + b"\n")
        self.events.flush()

    def close(self) -> None:
        self.emit("end")
        for method, original in self.originals.items():
            setattr(self.result, method, original)
        faulthandler.unregister(signal.SIGTERM)
        self.events.close()
        self.stack.close()
        Recorder.active = False
        os.environ.pop("MULLOVER_TESTING", None)

    def select(self, suite: Any, only: set[str]) -> None:
        def is_wanted(test: Any) -> bool:
            name = self.name(test)
            return not name or not only.isdisjoint({name.split("[")[0], name.split("::")[0]})

        suite._tests = [test for test in suite if _is_suite(test) or is_wanted(test)]
        for inner in filter(_is_suite, suite):
            self.select(inner, only)

    def collect(self, tests: list[Any]) -> None:
        self.names = {test.id(): self.name(test) for test in tests}
        self.classes = [(_class_of(test), self.names[test.id()]) for test in tests]
        # A module that the command names may hold the code as well as its tests.
        modules = {type(test).__module__ for test in tests}.difference(sys.argv)
        files = sorted(filter(_is_projects, map(self.file_of, modules)))
        # A test with no name is never reported, so the run counts as incomplete.
        self.emit("collected", tests=list(self.names.values()), files=files)
        for module in list(sys.modules):
            self.report_import(module)

    def report_import(self, module: str) -> None:
        """Report a module that discovery may import. One with no tests need only load."""
        file = self.file_of(module)
        if _is_projects(file) and re.search(r"(test[^/]*|__init__)\.py$", file):
            self.emit("loaded", test=file)
            with suppress(OSError):
                source = (self.root / file).read_bytes()
                if b"TestCase" not in source or b"def test" not in source:
                    self.emit("group", test=file, tests=[])

    def relative(self, path: str) -> str:
        full = os.path.realpath(path)
        return full[len(str(self.root)) + 1 :] if full.startswith(f"{self.root}/") else full

    def file_of(self, module: str) -> str:
        if module not in self.files:
            # Not getattr, which would wake a lazy module.
            file = None
            with suppress(AttributeError):
                file = object.__getattribute__(sys.modules.get(module), "__file__")
            self.files[module] = self.relative(file) if isinstance(file, str) else module
        return self.files[module]

    def name(self, test: Any) -> str:
        """Return the test's id, `file::Class::method`, or the file if it could not be loaded."""
        module = type(test).__module__
        if module == "unittest.loader":
            return self.unloaded_file(test)
        if hasattr(test, "_dt_test"):
            return f"{self.relative(test._dt_test.filename or module)}::{test.id()}"
        title = test.id()
        title = title[len(module) + 1 :] if title.startswith(f"{module}.") else title
        return f"{self.file_of(module)}::{title.replace('.', '::', 1)}"

    def unloaded_file(self, test: Any) -> str:
        stem = test._testMethodName.replace(".", "/")
        places = _IMPORTED.findall(str(getattr(test, "_exception", "")))[:1]
        places += [
            f"{top or '.'}/{stem}{end}" for top in sys.path for end in (".py", "/__init__.py")
        ]
        return next((self.relative(place) for place in places if Path(place).is_file()), "")

    def listen(self, method: str) -> None:
        original = self.originals[method] = getattr(self.result, method)

        def listener(test: Any, *details: Any, **options: Any) -> Any:
            answer = original(test, *details, **options)
            if method == "addSkip" and type(test).__name__ == "_SubTest":
                self.skipped_subtests.add(test.test_case.id())
            for name in self.affected(test):
                self.record(method, name, test, details)
            return answer

        setattr(self.result, method, listener)

    def affected(self, test: Any) -> list[str]:
        """Return the tests that a result is about. For `setUpClass`, those are all of its class."""
        if test.id() in self.names:
            return list(filter(None, [self.names[test.id()]]))
        fixture = _FIXTURE.fullmatch(str(getattr(test, "description", "")))
        owner = fixture[1] if fixture else None
        return [name for (module, cls), name in self.classes if owner in (module, cls)]

    def record(self, method: str, name: str, test: Any, details: tuple[Any, ...]) -> None:
        if method == "startTest":
            self.stack.truncate(0)
            self.began = perf_counter()
            self.emit("start", test=name)
        elif method == "stopTest":
            if test.id() in self.skipped_subtests:  # then unittest reports nothing of the whole
                self.emit("passed" if name in self.with_passes else "skipped", test=name)
            self.emit("finish", test=name)
        elif method == "addSubTest":
            subtest, error = details
            if not error:
                self.with_passes.add(name)
            if self.sees_subtests:
                label = subtest.id()[len(test.id()) :].strip()
                self.emit("subtest", test=name, label=label, passed=error is None)
            if error:
                self.emit("failed", test=name, text=_explain(error, test))
        elif method == "addUnexpectedSuccess":
            self.emit("failed", test=name, text="It is marked as expected to fail, and it passed.")
        elif _OUTCOMES[method] == "failed":
            self.emit("failed", test=name, text=_explain(details[0], test))
        else:
            self.emit(_OUTCOMES[method], test=name, seconds=perf_counter() - self.began)


def _is_projects(file: str) -> bool:
    return not file.startswith("/") and "/site-packages/" not in file


def _is_suite(test: Any) -> bool:
    return isinstance(test, sys.modules["unittest"].BaseTestSuite)


def _cases(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _cases(test) if _is_suite(test) else [test]


def _class_of(test: Any) -> tuple[str, str]:
    cls = type(test)
    return cls.__module__, f"{cls.__module__}.{cls.__qualname__}"


def _explain(error: Any, test: Any) -> str:
    text = sys.modules["unittest"].TestResult()._exc_info_to_string(error, test)
    return _LOADER_FRAME.sub("", text)
