"""Reading what a test runner wrote: the events of a hook, or JUnit XML."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mullover.core.text import shorten, storable, without_colour
from mullover.verification.results import CaseResult, SuiteResults, file_of, is_within

FAILURE_LIMIT = 4000
NEVER_ENDED = "E   The test never ended: the process exited, crashed or was killed during it."

_STACK_FRAME = re.compile(r'File "(.+)", line (\d+) in (.+)')
_RUNNER_FRAME = re.compile(
    r"/(_pytest|pytest|pluggy|xdist|execnet|unittest|django/(test|core)|mullover_hooks)/"
    r"|^<|/bin/pytest$"
)
_FAILING_SUBTEST = "Failing subtest: "
_NOISE = [
    (r"\b(at |Current thread )0x[0-9a-f]{6,}", r"\g<1>0x..."),
    (r"/[^\s'\"]*/pytest-of-[^/\s]+/pytest-\d+(/popen-gw\d+)?", "/tmp/pytest"),
    (r"(?m)^.*\bduration_ms\b.*\n?|^ *(Duration|Start at|Time:) .*\n?", ""),
    (r"(?m)( in \d+\.\d+ ?(s|ms|seconds)| \(\d+(\.\d+)? ?m?s\))(?=[ =]*$)", ""),
    (r"(: line \d+:) +\d+ (?=[A-Z])", r"\1 "),  # the process id in bash's report of a crash
]


def normalize_output(text: str, root: Path) -> str:
    """Return the output in a form that is the same on every run, with relative paths."""
    text = storable(without_colour(text)).replace(f"file://{root}/", "").replace(f"{root}/", "")
    for pattern, replacement in _NOISE:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def failure(text: str, root: Path) -> CaseResult:
    return CaseResult("failed", shorten(normalize_output(text, root), FAILURE_LIMIT))


def failing_subtests(test: str, report: str) -> list[str]:
    """Return the ids of the subtests that a test's report lists."""
    return [f"{test} {label}" for label in re.findall(f"(?m)^{_FAILING_SUBTEST}(.+)", report)]


def read_events(outputs: Mapping[str, bytes], root: Path) -> SuiteResults | None:
    """Return the results of every process that wrote events, or None if there was none."""
    streams = {
        name.removesuffix(".events"): list(_events(outputs[name]))
        for name in sorted(outputs)
        if name.endswith(".events")
    }
    if not streams:
        return None
    _tell_environments_apart(streams.values())
    results, collected = SuiteResults(), set()
    for name, events in streams.items():
        results.merge(_read_stream(events, outputs.get(f"{name}.stack", b""), root))
        collected.update(_collected(events))
    results.complete &= collected <= results.tests.keys()
    return results


def _collected(events: list[dict[str, Any]]) -> set[str]:
    return {test for event in events if event["event"] == "collected" for test in event["tests"]}


def _tell_environments_apart(streams: Iterable[list[dict[str, Any]]]) -> None:
    """Where tox runs tests in several environments, add the environment's name to each id."""
    named = [
        (name, events) for events in streams if events and (name := events[0].get("environment"))
    ]
    if len({name for name, _ in named}) < 2:
        return
    for name, events in named:
        ids = {test: f"{test}[{name}]" for test in _collected(events) if "::" in test}
        for event in events:
            if "test" in event:
                event["test"] = ids.get(event["test"], event["test"])
            if "tests" in event:
                event["tests"] = [ids.get(test, test) for test in event["tests"]]


def _read_stream(events: list[dict[str, Any]], stack: bytes, root: Path) -> SuiteResults:
    results = SuiteResults(complete=False)
    running: list[str] = []
    failing_labels = defaultdict(list)
    for event in events:
        test = event.get("test", "")
        match event["event"]:
            case "begin":
                results.runners.add(event["runner"])
            case "start":
                running.append(test)
            case "finish":
                running = [other for other in running if other != test]
            case "loaded":
                running = [other for other in running if test not in (other, file_of(other))]
                results.loaded.add(test)
            case "collected":
                results.suite_files.update(event["files"])
            case "group":
                results.groups[test] = event["tests"]
            case "subtest":
                label = " ".join(normalize_output(event["label"], root).split())[:200]
                results.subtests[f"{test} {label}"] = event["passed"]
                if not event["passed"]:
                    failing_labels[test].append(label)
            case "end":
                results.complete = not running
            case "failed":
                results.add(test, failure(event["text"], root))
            case status:
                results.add(test, CaseResult(status, "", event.get("seconds", 0.0)))
    for test in failing_labels.keys() & results.tests.keys():
        listed = "".join(f"{_FAILING_SUBTEST}{label}\n" for label in failing_labels[test][:10])
        results.tests[test] = CaseResult("failed", listed + results.tests[test].text)
    # A file runs for as long as its tests do, and is to blame only if none of them is.
    for test in running:
        if not any(is_within(other, test) for other in running):
            results.add(test, _interruption(stack, root))
            results.interrupted.append(test)
    return results


def _events(stream: bytes) -> Iterator[dict[str, Any]]:
    for line in stream.splitlines():
        try:
            yield json.loads(storable(line.decode(errors="replace")))
        except ValueError:
            return  # cut off by a kill


def _interruption(stack: bytes, root: Path) -> CaseResult:
    if not stack:
        return CaseResult("failed", NEVER_ENDED)
    frames = [
        f"{path}:{line}: in {function}\n"
        for path, line, function in _STACK_FRAME.findall(stack.decode(errors="replace"))
        if not _RUNNER_FRAME.search(path) or path.startswith(f"{root}/src/")
    ]
    text = "".join(reversed(frames)) + "E   Still running here when it was stopped. Endless loop?"
    return failure(text, root)


def read_junit(reports: Iterable[bytes], root: Path) -> SuiteResults | None:
    """Return the results in these reports, or None if there is none or one is broken."""
    try:
        documents = [ElementTree.fromstring(report) for report in reports]
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    results = SuiteResults()
    for document in documents:
        for name, case in _cases(document, ()):
            test = name = name.replace(f"{root}/", "")
            # Two tests may share a title. An error, though, is a second report on the same test.
            copies = 1
            while test in results.tests and case.find("error") is None:
                copies += 1
                test = f"{name} #{copies}"
            results.add(test, _result(case, root))
    return results if documents else None


def _cases(
    element: ElementTree.Element, suites: tuple[str, ...]
) -> Iterator[tuple[str, ElementTree.Element]]:
    if element.tag == "testcase":
        group = element.get("classname", "")
        # Node's runner calls every class "test", and tells tests apart by their suites.
        parts = (*(suites if group == "test" else [group]), element.get("name", ""))
        yield "::".join(dict.fromkeys(filter(None, parts))), element
    elif element.tag == "testsuite":
        suites = (*suites, element.get("name", ""))
    for child in element:
        yield from _cases(child, suites)


def _result(case: ElementTree.Element, root: Path) -> CaseResult:
    for problem in (*case.findall("failure"), *case.findall("error")):
        message, text = problem.get("message", ""), problem.text or ""
        whole = text if message.partition("\n")[0] in text else f"{message}\n{text}"
        return failure(whole, root)
    unrun = case.find("skipped") is not None or case.get("status") in {"notrun", "disabled"}
    return CaseResult("skipped" if unrun else "passed")
