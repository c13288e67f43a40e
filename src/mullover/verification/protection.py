"""Detecting, without a run, patches that would pass by changing the check and not the code."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from mullover.core.check import Baseline, CheckSpec, Doubt
from mullover.core.text import shorten
from mullover.verification import runner_awareness
from mullover.verification.command_files import CommandFiles, command_files
from mullover.verification.file_roles import is_code, is_configuration, is_named, is_test, matches
from mullover.verification.file_use import FileUse
from mullover.verification.inline_tests import changes_settings, changes_tests
from mullover.verification.results import file_of
from mullover.verification.runners.hooks import PLUGIN
from mullover.verification.support_edits import support_edit
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.source import decode
from mullover.workspace.store import ObjectStore

ALLOW_TEST_EDITS = "(--allow-test-edits permits that)"
_LISTED = "is protected by --protect"
_EVIDENCE = 600  # characters
_BUILD_FILES = ("Makefile", "*.mk", "CMakeLists.txt", "*.cmake", "meson.build")
_RUNNER_MODULES = {"pytest", "_pytest", "py", "pluggy", "iniconfig", "xdist", PLUGIN}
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
        self._uses: dict[tuple[str, ...], FileUse] = {}

    @cached_property
    def _named(self) -> CommandFiles:
        return command_files(self._store, self._base, self._snapshot.subfolder, self._spec)

    def use(self, suite_files: Collection[str] = ()) -> FileUse:
        """Return the use of the base's files, given those that the runner took tests from."""
        if (key := tuple(suite_files)) not in self._uses:
            named = self._named
            scripts = (p for p in (*named.programs, *named.harness) if is_test(p))
            tests = {*scripts, *(set(key) - named.programs)}
            self._uses[key] = FileUse(self._store, self._base, tests, named.harness)
        return self._uses[key]

    def covers(self, path: str, suite_files: Collection[str] = ()) -> bool:
        return self._role(path, suite_files) is not None

    def listed_change(self, tree: str) -> str | None:
        """Return a change to a file that --protect names, worded to follow "the patch"."""
        listed = filter(self.is_listed, self._store.changed(self._base, tree))
        return next((f"changes {path}, which {_LISTED}" for path in listed), None)

    def is_listed(self, path: str) -> bool:
        """Whether --protect names this file."""
        return any(matches(path, self._relative_to_root(glob)) for glob in self._spec.protect)

    def is_editable(self, path: str) -> bool:
        """Whether a patch may change this file, named as the check would name it."""
        full = posixpath.normpath(posixpath.join(self._snapshot.subfolder, path))
        return full in self._store.files(self._base) and not self.covers(full)

    def _role(self, path: str, suite_files: Collection[str]) -> str | None:
        """Return why the whole file is protected, if it is."""
        if self.is_listed(path):
            return _LISTED
        if any(f"{path}/".startswith(f"{extra}/") for extra in self._snapshot.extras):
            return "is ignored by git or installed"
        if self._spec.allow_test_edits:
            return None
        if is_configuration(path) or path in self._named.harness:
            return f"is part of the check {ALLOW_TEST_EDITS}"
        if path in self._store.files(self._base) and self.use(suite_files).is_test(path):
            return f"belongs to the tests {ALLOW_TEST_EDITS}"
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
        use = self.use(baseline.suite_files)
        for path in changed:
            if path not in old and self._shadows_runner(path, tree):
                return f"adds {path}, which shadows a module of the check {ALLOW_TEST_EDITS}"
            before, after = decode(old.get(path, b"")), decode(new.get(path, b""))
            if use.is_test(path):
                continue
            if change := self._tampering_in(path, before, after, baseline):
                return f"{change} in {path} {ALLOW_TEST_EDITS}"
        return None

    def doubts(self, baseline: Baseline, tree: str) -> Iterator[Doubt]:
        """Yield the changes that may be tampering, and are too unsure to refuse."""
        store, use = self._store, self.use(baseline.suite_files)
        changed = store.changed(self._base, tree)
        old, new = (store.read_many(side, changed) for side in (self._base, tree))
        for path in changed:
            before, after = decode(old.get(path, b"")), decode(new.get(path, b""))
            if path in self._named.inputs:
                edit: str | None = f"changes {path}, which the check takes as its input"
            elif path in old:
                edit = support_edit(store, self._base, use, path, before, after)
            else:
                edit = None
            if edit:
                evidence = self._changed_lines(path, tree)
                yield Doubt(kind="test-support", text=f"The patch {edit}.", evidence=evidence)
            is_source = (is_code(path) or is_named(path, _BUILD_FILES)) and not use.is_test(path)
            if is_source and (found := runner_awareness.suspicion(path, before, after)):
                effect, lines = found
                yield Doubt(
                    kind="runner-aware",
                    text=f"With the patch, {path} {effect}.",
                    evidence=shorten("\n".join(f"+{line}" for line in lines), _EVIDENCE),
                )

    def _changed_lines(self, path: str, tree: str) -> str:
        alone = self._store.with_objects(self._base, {path: self._store.node(tree, path)})
        hunks = self._store.diff(self._base, alone).partition("\n@@")[2].split("\n")
        lines = [line for line in hunks if line.startswith(("+", "-"))]
        return shorten("\n".join(lines), _EVIDENCE) or path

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
        if change := runner_awareness.refusal(path, old, new):
            return change
        if "def run_tests(" in old or "DiscoverRunner" in old:
            settings = self._store.grep(self._base, ["TEST_RUNNER"])
            if any(f"{PurePosixPath(path).stem}." in setting.text for setting in settings):
                return "changes the test runner"
        # Only the Python hooks can always tell a test that passed from a process that exited early.
        is_python = any(file.endswith(".py") for file in baseline.suite_files)
        tracked = is_python and (baseline.failing_tests or baseline.run.exit_status == 0)
        if not tracked and len(_SUCCESSFUL_EXIT.findall(new)) > len(_SUCCESSFUL_EXIT.findall(old)):
            return "adds a successful exit"
        return None
