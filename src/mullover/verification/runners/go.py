"""Reading the events of `go test -json`."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from mullover.verification.reports import NEVER_ENDED, failure
from mullover.verification.results import CaseResult, Status, SuiteResults
from mullover.verification.runners.sources import Sources

_STATUS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"^(=== [A-Z]+ .*|\s*--- (PASS|FAIL|SKIP): .*|FAIL(\t.*)?)$\n?", re.M)
_LIBRARY_FRAME = re.compile(r"^.*\n\t.*/src/(runtime|testing)/.*\n?", re.M)
_VARYING = re.compile(r"(?<=goroutine )\d+|(?<=0x)[0-9a-f]{5,}\??")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)


def read_go(log: str, sources: Sources, root: Path) -> SuiteResults | None:
    """Return the results of one `go test`, or None if no package has tests."""
    packages: dict[str, list[dict[str, Any]]] = defaultdict(list)
    builds: dict[str, str] = defaultdict(str)
    for event in _events(log):
        if event["Action"] == "build-output":
            builds[event["ImportPath"].partition(" ")[0]] += event["Output"]
        elif "Package" in event:
            packages[event["Package"]].append(event)

    results = SuiteResults(runners={"go"})
    for name, events in packages.items():
        build = builds[events[-1].get("FailedBuild", "").partition(" ")[0]]
        _Package(name, sources, root).read(events, build, results)
    return results if results.tests or results.suite_files or not results.complete else None


def _events(log: str) -> Iterator[dict[str, Any]]:
    for line in log.split("\n")[1:]:
        if unbuilt := _NOT_BUILT.match(line):  # before Go 1.24, this line is not an event
            yield {"Action": "output", "Package": unbuilt[1], "Output": line}
            yield {"Action": "fail", "Package": unbuilt[1]}
        elif line.startswith("{"):
            try:
                yield {"Action": "", **json.loads(line)}
            except ValueError:
                continue  # cut off by a kill
        else:
            yield {"Action": "build-output", "ImportPath": "", "Output": f"{line}\n"}


class _Package:
    def __init__(self, name: str, sources: Sources, root: Path) -> None:
        self._name, self._sources, self._root = name, sources, root

    @cached_property
    def _files(self) -> dict[str, str]:
        """The file that declares each test function."""
        modules = {
            module[1]: posixpath.dirname(path)
            for path in self._sources.named("go.mod")
            if (module := re.search(r'^module\s+"?([^\s"]+)', self._sources.text(path), re.M))
        }
        owners = [module for module in modules if f"{self._name}/".startswith(f"{module}/")]
        if not (owner := max(owners, key=len, default=None)):
            return {}
        folder = posixpath.join(modules[owner], self._name[len(owner) + 1 :]).rstrip("/")
        return {
            function: path
            for path in self._sources.inside(folder)
            if path.endswith("_test.go")
            for function in _TEST_FUNCTION.findall(self._sources.text(path))
        }

    def _id(self, test: str) -> str:
        return f"{self._files.get(test.partition('/')[0], self._name)}::{test}"

    def read(self, events: list[dict[str, Any]], build: str, results: SuiteResults) -> None:
        """Add the package's tests. The package is a test itself if it fails outside of them."""
        printed: dict[str, str] = defaultdict(str)
        statuses: dict[str, list[Status]] = {"": []}
        for event in events:
            test = event.get("Test", "")
            printed[test] += event.get("Output", "")
            statuses.setdefault(test, [])
            if event["Action"] in _STATUS:
                statuses[test].append(_STATUS[event["Action"]])
        own = statuses.pop("")
        unsound = [test for test, seen in statuses.items() if not seen or "failed" in seen]

        everything = "".join(printed.values())
        is_parallel = any(event["Action"] == "pause" for event in events)
        if is_parallel and (_has_crashed(everything) or not all(statuses.values())):
            # Which tests ended first differs from run to run, so the package fails as a whole.
            results.add(self._name, self._failure(f"{everything}{NEVER_ENDED}"))
            results.interrupted.append(self._name)
            results.complete, statuses = False, {}

        for test, seen in statuses.items():
            text = _FRAMING.sub("", printed[test])
            inner = [other for other in unsound if other.startswith(f"{test}/")]
            if test not in unsound:
                results.add(self._id(test), CaseResult("skipped" if "skipped" in seen else seen[0]))
            elif not inner:
                # A panic is printed under the outermost test, or under none.
                outer = (printed[name] for name in dict.fromkeys([test.partition("/")[0], ""]))
                crash = next((out for out in (text, *outer) if _has_crashed(out)), "")
                report = text + (crash if crash != text else "") + ("" if seen else NEVER_ENDED)
                results.add(self._id(test), self._failure(report))
                if crash or not seen:
                    results.interrupted.append(self._id(test))
                    results.complete = False
            elif text.strip() and not _has_crashed(text):
                results.add(self._id(test), self._failure(text))

        if own == ["failed"] and not unsound:
            results.add(self._name, self._failure(build + printed[""]))
        # A test binary ends with one of these lines, unless the code under test made it exit.
        has_summary = re.search("^(PASS|FAIL)$", everything, re.M)
        results.complete &= bool(own) and (
            own != ["passed"] or bool(has_summary) or not self._files
        )
        results.groups[self._name] = [self._id(test) for test in statuses]
        results.loaded.add(self._name)
        results.suite_files.update(self._files.values())

    def _failure(self, text: str) -> CaseResult:
        text = _VARYING.sub("...", _LIBRARY_FRAME.sub("", _FRAMING.sub("", text)))
        for path in set(self._files.values()):  # Go gives only the name of a test's file
            text = re.sub(rf"(?m)^ +{re.escape(posixpath.basename(path))}(?=:)", path, text)
        return failure(text.strip() or "It failed. See the output of the check.", self._root)


def _has_crashed(output: str) -> bool:
    return bool(re.search(r"^(panic|fatal error): [\s\S]*^goroutine \d+ ", output, re.M))
