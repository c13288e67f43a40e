"""A model's tests against a patch: what it is shown, and what its tests prove on both trees."""

import asyncio
import re
from collections.abc import Iterator
from difflib import unified_diff
from posixpath import relpath
from shlex import quote

from mullover.core.check import Audit, Doubt
from mullover.core.frozen import Frozen
from mullover.core.text import count, headline, shorten
from mullover.verification.audit.subject import Subject, title_of
from mullover.verification.audit.syntax import Source, function_around
from mullover.verification.launch import Launcher, SuiteRun
from mullover.verification.own_errors import own_error
from mullover.verification.results import CaseResult, function_of

_SECONDS = 60
_DIFF, _TESTS, _IMPORTS = 7000, 1500, 600  # characters
_CONTEXTS = (40, 20, 8, 3)  # lines around a change, as many as fit
_MAX_DOUBTS = 3
_IMPORT = re.compile(r"^(?:import|from|use|package|const .*require\()\b(?:.*\([^)]*\).*|.*)", re.M)


class Briefing(Frozen):
    diff: str
    functions: tuple[str, ...]
    command: str
    test_path: str = ""
    tests: str = ""
    """The tests that the patch fixes, after their file's imports."""


class ChallengeTests(Frozen):
    path: str
    """From the repository's root."""
    content: str
    command: str


def briefing(subject: Subject) -> Briefing:
    diffs = ("\n".join(_diff_lines(subject, context)) for context in _CONTEXTS)
    diff = next((diff for diff in diffs if len(diff) <= _DIFF), None)
    names = (function_around(n) for c in subject.changes for n in c.added)
    tests, path, imports = subject.failing_tests[:2], "", ""
    if tests:
        file = subject.runner.store.read(subject.base, path := tests[0].path) or b""
        imports = shorten("\n".join(_IMPORT.findall(file.decode(errors="replace"))), _IMPORTS)
    return Briefing(
        diff=diff or shorten("\n".join(_diff_lines(subject, _CONTEXTS[-1])), _DIFF),
        functions=tuple(filter(None, dict.fromkeys(names)))[:10],
        command=subject.checks[0].spec.command,
        test_path=path or next(iter(subject.baseline.suite_files), ""),
        tests="\n\n".join([imports, shorten("\n\n".join(t.text for t in tests), _TESTS)]).strip(),
    )


async def run(subject: Subject, tests: ChallengeTests) -> Audit:
    """Run the tests on both trees. A failure counts only if it repeats."""
    store, spec = subject.runner.store, subject.checks[0].spec
    launcher = Launcher(subject.runner, tests.command, spec.setup)

    async def on(tree: str) -> dict[str, CaseResult]:
        with_tests = store.write(tree, {tests.path: tests.content.encode(errors="replace")})
        return _results(await launcher.run(with_tests, _SECONDS), subject.baseline.passing)

    old, new = await asyncio.gather(on(subject.base), on(subject.tree))
    known = {*subject.baseline.already_failing}
    faults = {
        test: fault
        for test, result in new.items()
        if test not in known and (fault := _fault(subject, tests, test, old.get(test), result))
    }
    again = await on(subject.tree) if faults else {}
    doubts = {
        function_of(test): Doubt(
            kind="challenge",
            text=f"A model's {title_of(test) or 'test'} {fault}: {_crux(new[test].text)}",
            evidence=_script(tests, test, subject.runner.snapshot.subfolder),
        )
        for test, fault in faults.items()
        if test in again and again[test].status == "failed"
    }
    passed = sum(result.status == "passed" for result in new.values())
    idle = len(new) - passed - len(faults)
    tried = f"The patch passes {passed} of {count(len(new), 'test')} written to break it."
    untested = f"{count(idle, 'test')} written to break the patch proved nothing."
    return Audit(
        doubts=tuple(doubts.values())[:_MAX_DOUBTS],
        tried=(tried,) if idle < len(new) else (),
        untested=(untested,) if idle else (),
    )


def _diff_lines(subject: Subject, context: int) -> Iterator[str]:
    for change in subject.changes:
        sides = (change.old.text.split("\n"), change.new.text.split("\n"))
        yield from unified_diff(*sides, change.path, change.path, n=context, lineterm="")


def _results(outcome: SuiteRun, existing: tuple[str, ...]) -> dict[str, CaseResult]:
    """Return each new test's result or, where only the exit status is known, one for all."""
    if outcome.results and outcome.results.tests:
        tests = outcome.results.tests
        return {test: tests[test] for test in sorted(tests.keys() - existing)}
    return {"": CaseResult("passed" if outcome.succeeded else "failed", outcome.tail)}


def _fault(
    subject: Subject, tests: ChallengeTests, test: str, old: CaseResult | None, new: CaseResult
) -> str:
    if not old or new.status != "failed":
        return ""
    if old.status == "passed":
        return "passes without the patch and fails with it"
    is_sound = not own_error(new.text, tests.path, subject.runner.store.files(subject.tree))
    if old.status == "failed" and is_sound and "symptom" in title_of(test).lower():
        return "shows that the symptom remains"
    return ""


def _crux(report: str) -> str:
    lines = re.findall(r"^E +(\S.*)", report, re.M)
    if lines and "..." in lines[0]:  # pytest has cut both sides, and says below where they differ
        return headline(" ".join(lines[:4]), 320)
    lines = lines or re.findall(r".*(?:Error|panicked).*", report)
    return headline(lines[0] if lines else report, 160)


def _script(tests: ChallengeTests, test: str, subfolder: str) -> str:
    """Return shell commands that write and run the test, without the file's other tests."""
    file, own = Source(tests.path, tests.content), title_of(function_of(test))
    content = tests.content
    if own in file.functions:
        for name, node in file.functions.items():
            if name != own and re.fullmatch(r"[Tt]est\w+", name):
                content = re.sub(rf"{re.escape(file.part(node).text)}\s*", "", content, count=1)
    end = next(word for n in range(3, 999) if (word := "END".ljust(n, "_")) not in content)
    path = quote(relpath(tests.path, subfolder or "."))
    return f"cat > {path} <<'{end}'\n{content.strip()}\n{end}\n{tests.command}"
