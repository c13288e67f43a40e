"""Rebuilding a bug from two releases of its package."""

import ast
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bugs.cache import Cache
from bugs.catalogue import Bug, Setting

_CHANGELOG = re.compile(r"(?i)(?:change(?:s|log)|history|news)(?:\.(?:md|rst|txt))?")


def build(bug: Bug, setting: Setting, cache: Cache, root: Path) -> None:
    """Commit the faulty tree in a new folder. From a symptom, it lacks the failing tests."""
    old = cache.release(bug.package, bug.old_version)
    shutil.copytree(cache.release(bug.package, bug.version), root)
    for file, name in bug.faulty:
        lines, span = locate(old / file, name)
        _replace(root / file, name, lines[span])
    for notes in [*root.glob("*"), *root.glob("doc*/*")]:
        if notes.is_file() and _CHANGELOG.fullmatch(notes.name):
            notes.write_text("")  # it would give the fix away
    if setting == "symptom":
        for test in {test.partition("[")[0] for test in bug.failing_tests}:
            _remove_test(root, test)
    git(root, "init", "--quiet")
    git(root, "add", "--all", "--force")
    git(root, "-c", "user.name=benchmark", "-c", "user.email=", "commit", "-qm", "Import")


@contextmanager
def built(bug: Bug, setting: Setting, cache: Cache) -> Iterator[Path]:
    """Build the bug in a scratch folder, whose name does not give the bug away."""
    with tempfile.TemporaryDirectory() as scratch:
        build(bug, setting, cache, root := Path(scratch, bug.package).resolve())
        yield root


def upstream_fix(bug: Bug, cache: Cache) -> str:
    """The patch from the faulty tree to the release."""
    with built(bug, "test", cache) as root:
        for file, _ in bug.faulty:
            shutil.copy(cache.release(bug.package, bug.version) / file, root / file)
        return git(root, "diff")


def locate(file: Path, name: str) -> tuple[list[bytes], slice]:
    """The file's lines, and the span of its last function of that name."""
    source = file.read_bytes()
    return source.splitlines(keepends=True), dict(_functions(ast.parse(source)))[name]


def git(root: Path, *arguments: str, stdin: str = "") -> str:
    """Run git without the user's configuration, whose hooks and filters could change the tree."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *arguments],
        cwd=root,
        env=env,
        input=stdin.encode(errors="surrogateescape"),
        capture_output=True,
        check=True,
    )
    return done.stdout.decode(errors="surrogateescape")


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, slice]]:
    """Each function's qualified name and lines, with its decorators and inner functions."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(part.lineno for part in (child, *child.decorator_list))
            yield prefix + child.name, slice(first - 1, child.end_lineno)
        elif isinstance(child, ast.ClassDef):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.stmt):
            yield from _functions(child, prefix)


def _replace(file: Path, name: str, text: list[bytes]) -> None:
    lines, span = locate(file, name)
    lines[span] = text
    file.write_bytes(b"".join(lines))


def _remove_test(root: Path, test: str) -> None:
    file, *names = test.split("::")
    lines, span = locate(root / file, name := ".".join(names))
    indent = lines[span][0].removesuffix(lines[span][0].lstrip())
    _replace(root / file, name, [indent + b"pass\n"] if indent else [])  # a class needs a body
