"""Detecting, without a run, patches that would pass by changing the check and not the code."""

import posixpath
import re
import sys
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath

from mullover.core.check import Baseline, CheckSpec
from mullover.verification.command_files import CommandFiles, command_files
from mullover.verification.file_roles import is_code, is_configuration, is_test, matches
from mullover.verification.inline_tests import changes_settings, changes_tests
from mullover.verification.launch import PLUGIN
from mullover.verification.results import file_of
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.source import decode
from mullover.workspace.store import ObjectStore

_RUNNER_MODULES = {"pytest", "_pytest", "py", "pluggy", "iniconfig", "xdist", PLUGIN}
_USES_RUNNER = re.compile(
    r"\bpytest\.(skip|xfail|exit|importorskip)\b|\bSkipTest\b|\b_pytest\b|\bPYTEST_[A-Z]"
    r"""|\bMULLOVER_(IO|ROOT)|["']pytest["'] in sys\.modules|env\.(VITEST|JEST_|NODE_TEST_)"""
    r"|\b(import|from) (pytest|unittest)\b"
)
_SUCCESSFUL_EXIT = re.compile(
    r"\b(_?[Ee]xit|quit|SystemExit|halt|reallyExit)\(\s*(0|None|False|EXIT_SUCCESS)?\s*\)"
    r"|\braise SystemExit\s*$|(^|[;&|]|\bthen)\s*exit( 0)?\s*(;|$)|\bexitCode\s*=\s*0",
    re.MULTILINE,
)


class Protection:
    def __init__(self, store: ObjectStore, snapshot: Snapshot, spec: CheckSpec, base: str) -> None:
        self._store = store
        self._snapshot = snapshot
        self._spec = spec
        self._base = base

    @cached_property
    def _named(self) -> CommandFiles:
        return command_files(self._store, self._base, self._snapshot.subfolder, self._spec)

    def covers(self, path: str, suite_files: Collection[str] = ()) -> bool:
        return self._role(path, suite_files) is not None

    def is_editable(self, path: str) -> bool:
        """Whether a patch may change this file, named as the check would name it."""
        full = posixpath.normpath(posixpath.join(self._snapshot.subfolder, path))
        return full in self._store.files(self._base) and not self.covers(full)

    def _role(self, path: str, suite_files: Collection[str]) -> str | None:
        """Return why the whole file is protected, if it is."""
        if any(matches(path, self._relative_to_root(glob)) for glob in self._spec.protect):
            return "is protected by --protect"
        if any(f"{path}/".startswith(f"{extra}/") for extra in self._snapshot.extras):
            return "is ignored by git or installed"
        if self._spec.allow_test_edits:
            return None
        if is_configuration(path) or path in self._named.harness:
            return "is part of the check"
        holds_tests = is_test(path) or (path in suite_files and path not in self._named.programs)
        if holds_tests and path in self._store.files(self._base):
            return "belongs to the tests"
        return None

    def _relative_to_root(self, glob: str) -> str:
        if not glob.startswith(("/", "../")):
            return glob
        root = self._snapshot.root
        return posixpath.relpath(root / self._snapshot.subfolder / glob, root)

    def tampering(self, baseline: Baseline, tree: str) -> str | None:
        """Return the forbidden change that the patch makes, worded to follow "the patch"."""
        changed = self._store.changed(self._base, tree)
        old, new = (self._store.read_many(side, changed) for side in (self._base, tree))
        for path in changed:
            if role := self._role(path, baseline.suite_files):
                verb = "adds" if path not in old else "changes" if path in new else "deletes"
                return f"{verb} {path}, which {role}"
        if self._spec.allow_test_edits:
            return None
        for path in changed:
            if path not in old and self._shadows_runner(path, tree):
                return f"adds {path}, which would replace a module that the check imports"
            before, after = decode(old.get(path, b"")), decode(new.get(path, b""))
            if not is_test(path) and (change := self._tampering_in(path, before, after, baseline)):
                return f"{change} in {path}"
        return None

    def _shadows_runner(self, path: str, tree: str) -> bool:
        file = PurePosixPath(path)
        module = file.parent if file.stem in {"__init__", "__main__"} else file.with_suffix("")
        reserved = _RUNNER_MODULES | sys.stdlib_module_names
        reserved |= set(re.findall(r"-m +(\w+)", self._spec.command))
        return (
            file.suffix in {".py", ".pyc"}
            and module.name in reserved
            and self._store.mode(self._base, str(module)) is None
            and self._store.read(tree, str(module.parent / "__init__.py")) is None
        )

    def _tampering_in(self, path: str, old: str, new: str, baseline: Baseline) -> str | None:
        if changes_settings(path, old, new):
            return "changes the check's settings"
        is_run = path in self._named.programs
        if not (is_code(path) or is_run):
            return None
        tested = path in map(file_of, (*baseline.failing_tests, *baseline.passing))
        has_doctests = tested or "doctest" in self._spec.command or not baseline.plugin
        # Where pytest reports each test, a file that the command names is only a linter's input.
        is_run &= path in baseline.suite_files or not baseline.suite_files
        if changes_tests(path, old, new, is_run=is_run, has_doctests=has_doctests):
            return "changes a test"
        if _USES_RUNNER.search(new) and not _USES_RUNNER.search(old):
            return "refers to the test runner"
        # Only the plugin can tell a test that passed from a process that exited early.
        tracked = baseline.suite_files and (baseline.failing_tests or baseline.run.exit_status == 0)
        if not tracked and len(_SUCCESSFUL_EXIT.findall(new)) > len(_SUCCESSFUL_EXIT.findall(old)):
            return "adds a successful exit"
        return None
