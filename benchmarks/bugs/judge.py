"""Judging a patch by the bug's own tests and the package's whole suite."""

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile

from bugs.building import built, git, upstream_fix
from bugs.cache import Cache
from bugs.catalogue import Bug, Setting
from bugs.testing import run_tests


def rejection(bug: Bug, setting: Setting, patch: str, cache: Cache) -> str | None:
    """Why the patch is no fix, or None if it is one."""
    with built(bug, setting, cache) as root:
        try:
            git(root, "apply", "--allow-empty", stdin=patch)
        except subprocess.CalledProcessError:
            return "does not apply"
        _restore_tests(bug, cache, root)
        if failing := set(bug.failing_tests) - run_tests(bug.check, root, cache).passed:
            return f"still fails {_some(failing)}"
        broken = _passing_upstream(bug, cache)
        for _ in range(2):  # a flaky test gets a second chance
            passed = _by_function(run_tests(bug.suite, root, cache).passed)
            broken = Counter({test: n for test, n in broken.items() if passed[test] < n})
            if not broken:
                return None
        return f"breaks {_some(broken)}"


def _restore_tests(bug: Bug, cache: Cache, root: Path) -> None:
    """Put back the hidden tests, and undo whatever the patch did to the others."""
    release = cache.release(bug.package, bug.version)
    git(root, "clean", "-qfdx", "--", bug.test_folder, "conftest.py")
    git(root, "checkout", "--", bug.test_folder, *git(root, "ls-files", "conftest.py").split())
    shutil.copytree(release / bug.test_folder, root / bug.test_folder, dirs_exist_ok=True)


def _passing_upstream(bug: Bug, cache: Cache) -> Counter[str]:
    if not (kept := cache.upstream_passes(bug)).exists():
        with built(bug, "test", cache) as root:
            git(root, "apply", stdin=upstream_fix(bug, cache))
            passed = run_tests(bug.suite, root, cache).passed
        _require_failing_tests(bug, passed)
        kept.parent.mkdir(exist_ok=True)
        with NamedTemporaryFile("w", dir=kept.parent, delete=False) as draft:
            json.dump(sorted(passed), draft)
        Path(draft.name).replace(kept)  # whole or not at all, since bugs are judged side by side
    _require_failing_tests(bug, passed := frozenset(json.loads(kept.read_bytes())))
    return _by_function(passed)


def _require_failing_tests(bug: Bug, passed: frozenset[str]) -> None:
    if failing := set(bug.failing_tests) - passed:
        raise RuntimeError(f"{bug.id} cannot be judged here: its own fix fails {_some(failing)}.")


def _by_function(tests: Iterable[str]) -> Counter[str]:
    """Count each test function's passes, since a parameter's id may hold the time of day."""
    return Counter(test.partition("[")[0] for test in tests)


def _some(tests: Collection[str]) -> str:
    return min(tests) + (f" and {len(tests) - 1} more" if len(tests) > 1 else "")
