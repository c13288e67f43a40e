"""Seeded one-line faults, by operators that know nothing of any project."""

import fcntl
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from mullover.localization.lexical import code_lines
from mullover.localization.outline import definitions

from .catalogue import Project

_SWAPS = [
    *[(" == ", " != "), (" === ", " !== "), (" < ", " <= "), (" > ", " >= "), (" + ", " - ")],
    *[(" and ", " or "), (" && ", " || "), (" += ", " -= "), ("True", "False"), ("true", "false")],
    *[("min(", "max("), ("any(", "all("), (" is None", " is not None"), ("[0]", "[-1]")],
]
_OPERATORS = [
    *_SWAPS,
    *((new, old) for old, new in _SWAPS),
    *[(" + 1", ""), (" - 1", ""), (" = 0", " = 1"), (" * ", " + "), (" / ", " * ")],
    *[("if not ", "if "), (" not in ", " in "), ("(!", "(")],
]


@dataclass(frozen=True)
class Fault:
    path: str
    line: int
    function: str
    original: str
    faulty: str
    failing: tuple[str, ...] = ()
    """The tests that pass without it, as JUnit's 'classname::name'."""
    already_failing: tuple[str, ...] = ()


@contextmanager
def plant(project: Project, seed: int | str) -> Iterator[Fault]:
    """Break one line so that a test which passed now fails, and restore it afterwards."""
    with (project.notes / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # A killed run may have left its fault behind.
        subprocess.run(["git", "checkout", "--quiet", "--", "."], cwd=project.root, check=True)
        note = project.notes / f"fault-{seed}.json"
        if not note.exists():
            note.write_text(json.dumps(asdict(_find(project, seed))))
        fields = json.loads(note.read_text())
        fault = Fault(**{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()})
        with _broken(project, fault):
            yield fault


def _find(project: Project, seed: int | str) -> Fault:
    note = project.notes / "healthy.json"
    if not note.exists():
        began = time.monotonic()
        note.write_text(json.dumps([_outcomes(project, 600), time.monotonic() - began]))
    healthy, seconds = json.loads(note.read_text())
    mutants = list(_mutants(project))
    random.Random(f"{project.name} {seed}").shuffle(mutants)
    for mutant in mutants:
        with _broken(project, mutant):
            outcomes = _outcomes(project, 3 * seconds + 10)
        if failing := [
            test for test, passed in outcomes.items() if healthy.get(test) and not passed
        ]:
            already = tuple(test for test, passed in healthy.items() if not passed)
            return replace(mutant, failing=tuple(failing), already_failing=already)
    raise LookupError(f"No mutation makes a test of {project.name} fail.")


def _mutants(project: Project) -> Iterator[Fault]:
    for file in sorted((project.root / "src").rglob("*")):
        if file.suffix not in (".py", ".ts"):
            continue
        path = file.relative_to(project.root).as_posix()
        for function in definitions(path, file.read_text(encoding="utf-8")):
            for number, code in code_lines(function).items() if function.body else ():
                line = function.lines[number - function.start]
                for old, new in _OPERATORS:
                    # Equal counts mean that no occurrence is in a string or a comment.
                    if 0 < code.count(old) == line.count(old):
                        faulty = line.replace(old, new, 1)
                        yield Fault(path, number, function.name, line, faulty)


@contextmanager
def _broken(project: Project, fault: Fault) -> Iterator[None]:
    file = project.root / fault.path
    original = file.read_bytes()
    lines = original.split(b"\n")
    lines[fault.line - 1] = fault.faulty.encode()
    try:
        _rewrite(file, b"\n".join(lines))
        yield
    finally:
        _rewrite(file, original)


def _rewrite(file: Path, content: bytes) -> None:
    file.write_bytes(content)
    # Python would trust old bytecode after an edit of the same size in the same second.
    for bytecode in file.parent.glob(f"__pycache__/{file.stem}.*"):
        bytecode.unlink()


def _outcomes(project: Project, timeout: float) -> dict[str, bool]:
    """Whether each test that ran passed. Empty if the suite hung or could not start."""
    with tempfile.TemporaryDirectory() as scratch:
        report = project.root / project.junit if project.junit else Path(scratch) / "junit.xml"
        flags = "" if project.junit else f" --tb=no -p no:cacheprovider --junitxml={report}"
        with subprocess.Popen(
            ["bash", "-c", f"{project.check}{flags} </dev/null &>/dev/null"],
            cwd=project.root,
            env={"PATH": os.environ["PATH"], "HOME": scratch, "LANG": "C.UTF-8"},
            start_new_session=True,
        ) as suite:
            try:
                suite.wait(timeout)
            except subprocess.TimeoutExpired:
                os.killpg(suite.pid, signal.SIGKILL)
        if not report.exists():
            return {}
        cases = list(ElementTree.parse(report).iter("testcase")) if report.stat().st_size else []
        report.unlink()
    return {
        f"{case.get('classname')}::{case.get('name')}": not {"failure", "error"} & tags
        for case in cases
        if "skipped" not in (tags := {child.tag for child in case})
    }
