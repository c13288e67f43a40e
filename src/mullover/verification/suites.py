"""Finding the command that runs a project's existing tests."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from mullover.verification.file_roles import is_named
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import ObjectStore


def is_pytest_file(path: str) -> bool:
    return path.endswith(".py") and is_named(path, ("test_*.py", "*_test.py"))


def suite_commands(store: ObjectStore, snapshot: Snapshot, tree: str) -> Iterator[str]:
    """Yield the commands that may run the tests from the caller's folder, likeliest first."""
    here = f"{snapshot.subfolder}/".lstrip("/")
    files = {path.removeprefix(here) for path in store.files(tree) if path.startswith(here)}

    def text(name: str) -> str:
        return (store.read(tree, here + name) or b"").decode(errors="replace")

    if any(map(is_pytest_file, files)):
        # Without this, a copy that is installed would be tested in the project's place.
        path = "PYTHONPATH=src " * any(re.fullmatch(r"src/.*\.py", name) for name in files)
        venvs = [
            f"{name}/bin/python" for name in (".venv", "venv") if here + name in snapshot.extras
        ]
        yield from (f"{path}{python} -m pytest -q" for python in (*venvs, "python3"))
        yield f"{path}pytest -q"
    with suppress(ValueError, KeyError, TypeError):
        if "no test specified" not in json.loads(text("package.json"))["scripts"]["test"]:
            yield "npm test"
    if "Cargo.toml" in files:
        yield "cargo test"
    if "go.mod" in files:
        yield "go test ./..."
    if re.search(r"^test\s*:(?!=)", text("Makefile"), re.M):
        yield "make test"
