"""Reading the output of `cargo test`. Stable Rust has no machine-readable form of it."""

import posixpath
import re
from collections import Counter
from pathlib import Path

from mullover.core.text import without_colour
from mullover.verification.file_roles import is_test
from mullover.verification.reports import failure
from mullover.verification.results import CaseResult, SuiteResults, file_of
from mullover.verification.runners.sources import Sources

_TARGET = re.compile(
    r"^ {3,5}(?:Running (?:unittests )?(?P<source>.+\.rs) \(.*?(?P<crate>[^/]+)-[0-9a-f]+\)"
    r"|Doc-tests (?P<library>\S+))$",
    re.M,
)
_RUN = re.compile(r"^running \d+ tests?$", re.M)
# Not anchored, since what a test prints may come before a name, and between it and its result.
_TEST = re.compile(
    r"test (?P<name>[\w:#]+|\S+ - .*?\(line \d+\))"
    r"(?: - (?:should panic|compile fail|compile))? \.\.\. (?P<status>ok|FAILED|ignored)?"
)
_SUMMARY = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored;.*", re.M)
_FAILURES = re.compile(r"^failures:\n((?: {4}.+\n)+)\n\Z", re.M)
_CAPTURED = re.compile(
    r"^---- (.+) stdout ----\n([\s\S]*?)(?=^---- |^failures:$|^successes:$)", re.M
)
_DIED = "The tests never ended: their process exited, crashed or was killed."
_DOCTEST = re.compile(r"(\S+) - (.*?) ?\(line (\d+)\)")
_NOISE = re.compile(r"^note: run with `RUST_BACKTRACE.*\n?|(?<=') \(\d+\)(?= panicked| has)", re.M)


def read_cargo(log: str, sources: Sources, root: Path) -> SuiteResults | None:
    """Return the results of one `cargo test`, or None if they disagree with its own counts."""
    cwd, _, log = without_colour(log).partition("\n")
    targets = list(_TARGET.finditer(log))
    # With no target, the build has failed. The exit status says so, and the output says why.
    results = SuiteResults(runners={"cargo"}, complete=bool(targets))
    workspace = _Workspace(sources, posixpath.relpath(cwd, root))
    for target, end in zip(targets, [*(t.start() for t in targets[1:]), None], strict=False):
        crate = target["crate"] or target["library"]
        source = target["source"] and workspace.locate(target["source"], crate)
        name = source or f"examples of {crate}"
        tests: dict[str, CaseResult] = {}
        for run in _RUN.split(log[target.end() : end])[1:]:
            if not (summaries := list(_SUMMARY.finditer(run))):
                # Tests run in parallel, so which of them ended first differs from run to run.
                text = _NOISE.sub("", re.sub(r"(?m)^test .* (ok|ignored.*)\n", "", run))
                results.add(name, failure(f"{text.strip()}\n{_DIED}", root))
                results.interrupted.append(name)
                results.complete = False
            elif (found := _finished(run, summaries[-1], root)) is None:
                return None
            else:
                tests |= found
        for title, test in workspace.ids(list(tests), source, crate).items():
            results.add(test, tests[title])
            results.groups.setdefault(name, []).append(test)
    # Other files hold the code as well as its tests.
    results.suite_files.update(filter(is_test, map(file_of, results.tests)))
    return results if targets or not _RUN.search(log) else None


def _finished(run: str, summary: re.Match[str], root: Path) -> dict[str, CaseResult] | None:
    body = run[: summary.start()]
    listed = _FAILURES.search(body)
    failed = [line.strip() for line in listed[1].splitlines()] if listed else []
    captured = dict(_CAPTURED.findall(body))
    tests = {
        test["name"]: CaseResult("skipped" if test["status"] == "ignored" else "passed")
        for test in _TEST.finditer(re.split(r"^(?:failures|successes):$", body, flags=re.M)[0])
    }
    for name in failed:
        tests[name] = failure(_NOISE.sub("", captured.get(name) or _panic(name, body)), root)
    counts = Counter(result.status for result in tests.values())
    expected = tuple(map(int, summary.groups()))
    return tests if (counts["passed"], counts["failed"], counts["skipped"]) == expected else None


def _panic(name: str, output: str) -> str:
    """Return a test's panic from output that was not captured, as under `--nocapture`."""
    found = re.search(rf"thread '{re.escape(name)}'.*\n(?:(?!test |.*FAILED$).+\n)*", output, re.M)
    return found[0] if found else ""


class _Workspace:
    """Finds the files of tests. Cargo gives paths from a package's folder, and does not name it."""

    def __init__(self, sources: Sources, cwd: str) -> None:
        self._sources = sources
        self._package = "" if cwd == "." else cwd

    def ids(self, names: list[str], source: str | None, crate: str) -> dict[str, str]:
        if source:
            return {name: f"{self._module_file(source, name)}::{name}" for name in names}
        # A patch moves the lines, so an item's examples are numbered in order instead.
        ids, copies = {name: name for name in names}, Counter[str]()
        doctests = filter(None, map(_DOCTEST.fullmatch, names))
        for doctest in sorted(doctests, key=lambda doctest: int(doctest[3])):
            item = f"{self.locate(doctest[1], crate)}::{doctest[2] or crate}"
            copies[item] += 1
            ids[doctest[0]] = f"{item} (example {copies[item]})"
        return ids

    def locate(self, path: str, crate: str) -> str:
        named = re.compile(rf"""^name\s*=\s*["']{crate.replace("_", "[-_]")}["']""", re.M)

        def likelihood(manifest: str) -> tuple[bool, bool]:
            is_current = posixpath.dirname(manifest) == self._package
            return bool(named.search(self._sources.text(manifest))), is_current

        for manifest in sorted(self._sources.named("Cargo.toml"), key=likelihood, reverse=True):
            package = posixpath.dirname(manifest)
            if (full := posixpath.normpath(posixpath.join(package, path))) in self._sources:
                self._package = package
                return full
        return path

    def _module_file(self, source: str, name: str) -> str:
        modules = name.split("::")[:-1]
        while modules:
            stem = posixpath.join(posixpath.dirname(source), *modules)
            for path in (f"{stem}.rs", f"{stem}/mod.rs"):
                if path in self._sources:
                    return path
            modules.pop()
        return source
