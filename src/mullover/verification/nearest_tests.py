"""Choosing the pytest files that are likeliest to notice a change."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from mullover.verification.audit.change import SourceChange
from mullover.verification.audit.syntax import Source
from mullover.verification.references import mentions
from mullover.verification.suites import is_pytest_file
from mullover.workspace import source
from mullover.workspace.store import ObjectStore

MOST_FILES, MOST_BYTES = 8, 400_000


def pytest_files(store: ObjectStore, tree: str, subfolder: str) -> set[str]:
    here = f"{subfolder}/".lstrip("/")
    return {path for path in store.files(tree) if path.startswith(here) and is_pytest_file(path)}


def nearest_files(store: ObjectStore, base: str, tree: str, subfolder: str) -> list[str]:
    """Return the base's test files that bear on the change, nearest first, up to a size."""
    tests, files = pytest_files(store, base, subfolder), store.files(base)
    scores: dict[str, float] = defaultdict(float)
    for path in store.changed(base, tree):
        if path not in files:
            continue  # No existing test knows of a new file.
        for signal in _signals(store, base, tree, path, tests):
            for test in signal:
                scores[test] += 1 / len(signal)  # What most files share says little of any.
    chosen, size = list[str](), 0
    for test in sorted(scores, key=lambda test: (-scores[test], files[test].size, test)):
        if not chosen or size + files[test].size <= MOST_BYTES:
            chosen.append(test)
            size += files[test].size
    return chosen[:MOST_FILES]


def _signals(
    store: ObjectStore, base: str, tree: str, path: str, tests: set[str]
) -> Iterator[set[str]]:
    """Yield the test files that each sign of nearness to this changed file points at."""
    file = PurePosixPath(path)
    module = (file.parent.name if file.stem == "__init__" else file.stem).strip("_")
    namesake = re.compile(rf"(?:^|[_/]){re.escape(module)}[_/.]")
    yield tests & {path}
    yield set(filter(namesake.search, tests))
    yield tests & {hit.path for hit in mentions(store, base, path)}
    if file.suffix != ".py":
        return
    # Tests often reach a private module only through its package.
    if file.parent.name:
        yield tests & {hit.path for hit in mentions(store, base, f"{file.parent}/__init__.py")}
    sides = (Source(path, source.decode(store.read(side, path) or b"")) for side in (base, tree))
    change = SourceChange(path, *sides)
    edited = {name for name, *_ in change.edited_functions}
    edited |= change.old.functions.keys() - change.new.functions.keys()
    for word in sorted({part for name in edited for part in name.split(".")}):
        if not word.startswith("__"):
            yield tests.intersection(store.grep_files(base, [word], whole_words=True))
