"""Reading what a test runner wrote: the plugin's events, or JUnit XML."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mullover.core.text import shorten, storable, without_colour
from mullover.verification.results import CaseResult, SuiteResults

FAILURE_LIMIT = 4000

_STACK_FRAME = re.compile(r'File "(.+)", line (\d+) in (.+)')
_RUNNER_FRAME = re.compile(r"/(_pytest|pytest|pluggy|xdist|execnet)/|^<|/bin/pytest$")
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


def read_events(outputs: Mapping[str, bytes], root: Path) -> SuiteResults | None:
    """Return the results of every pytest process in the run, or None if there was none."""
    streams = sorted(name for name in outputs if name.endswith(".events"))
    if not streams:
        return None
    results, collected = SuiteResults(), set()
    for name in streams:
        running, ended = None, False
        for event in _events(outputs[name]):
            match event["event"]:
                case "start":
                    running = event["test"]
                case "finish":
                    running = None
                case "loaded":
                    running = None
                    results.loaded.add(event["test"])
                case "collected":
                    collected.update(event["tests"])
                    results.suite_files.update(event["files"])
                case "end":
                    ended = True
                case status:
                    text = shorten(normalize_output(event.get("text", ""), root), FAILURE_LIMIT)
                    results.add(event["test"], CaseResult(status, text, event.get("seconds", 0.0)))
        results.complete &= ended and running is None
        if running is not None:
            stack = outputs.get(name.removesuffix(".events") + ".stack", b"")
            results.add(running, CaseResult("failed", _interruption(stack, root)))
            results.interrupted.append(running)
    results.complete &= collected <= results.tests.keys()
    return results


def _events(stream: bytes) -> Iterator[dict[str, Any]]:
    for line in stream.splitlines():
        try:
            yield json.loads(storable(line.decode(errors="replace")))
        except ValueError:
            return  # cut off by a kill


def _interruption(stack: bytes, root: Path) -> str:
    frames = [
        f"{path}:{line}: in {function}\n"
        for path, line, function in _STACK_FRAME.findall(stack.decode(errors="replace"))
        if not _RUNNER_FRAME.search(path) or path.startswith(f"{root}/src/")
    ]
    if not stack:
        return "E   The test never ended: the process exited, crashed or was killed during it."
    text = "".join(reversed(frames)) + "E   Still running here when it was stopped. Endless loop?"
    return shorten(normalize_output(text, root), FAILURE_LIMIT)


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
        return CaseResult("failed", shorten(normalize_output(whole, root), FAILURE_LIMIT))
    unrun = case.find("skipped") is not None or case.get("status") in {"notrun", "disabled"}
    return CaseResult("skipped" if unrun else "passed")
