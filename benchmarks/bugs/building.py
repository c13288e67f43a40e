"""Rebuilding a bug from two releases of its package."""

import ast
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from bugs.cache import Cache
from bugs.catalogue import Bug, Setting

_CHANGELOG = re.compile(r"(?i)(?:change(?:s|log)|history|news)(?:\.(?:md|rst|txt))?")


def build(bug: Bug, setting: Setting, cache: Cache, root: Path) -> None:
    """Commit the faulty tree in a new folder. From a symptom, it lacks the failing tests."""
    old = cache.release(bug.package, bug.old_version)
    shutil.copytree(cache.release(bug.package, bug.version), root)
    for file, name in (*bug.faulty, *bug.also_reverted):
        _revert(root / file, name, old / file)
    _empty_notes(bug, root)
    _hide_tests(bug, setting, root, old)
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
        for file in bug.files:
            shutil.copy(cache.release(bug.package, bug.version) / file, root / file)
        return git(root, "diff")


def locate(file: Path, name: str) -> tuple[list[bytes], slice]:
    """The file's lines, and the span of its last definition of that name."""
    source = file.read_bytes()
    return source.splitlines(keepends=True), _spans(source)[name]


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


def _empty_notes(bug: Bug, root: Path) -> None:
    """They would give the fix away."""
    near_top = (*root.glob("*"), *root.glob("doc*/*"))
    usual = (path for path in near_top if _CHANGELOG.fullmatch(path.name))
    for notes in filter(Path.is_file, chain(usual, *map(root.glob, bug.notes))):
        notes.write_text("")


def _hide_tests(bug: Bug, setting: Setting, root: Path, old: Path) -> None:
    hidden = {test.partition("[")[0] for test in bug.unjudged_tests}
    if setting == "symptom" and bug.hard:
        # The new tests come with fixtures and comments that explain the bug.
        for file in {test.partition("::")[0] for test in (*hidden, *bug.failing_tests)}:
            _revert(root / file, "", old / file)
        hidden = {test for test in hidden if _has_test(root, test)}  # it may assert the bug
    elif setting == "symptom":
        hidden |= {test.partition("[")[0] for test in bug.failing_tests}
    for test in hidden:
        _remove_test(root, test)


def _revert(file: Path, name: str, old: Path) -> None:
    """Make the whole file what `old` is, or one definition, which either of them may lack."""
    if not name:
        shutil.copy(old, file)
        return
    source, old_source = file.read_bytes(), old.read_bytes()
    lines, old_lines = source.splitlines(keepends=True), old_source.splitlines(keepends=True)
    spans, old_spans = _spans(source), _spans(old_source)
    if name not in old_spans:
        lines[_with_preamble(lines, spans[name])] = []
    elif name in spans:
        lines[spans[name]] = old_lines[old_spans[name]]
    else:
        scope, start = name.rpartition(".")[0], old_spans[name].start
        siblings = (other for other in old_spans if other.rpartition(".")[0] == scope)
        earlier = (other for other in siblings if other in spans and old_spans[other].stop <= start)
        end = max(spans[other].stop for other in earlier)
        lines[end:end] = old_lines[_with_preamble(old_lines, old_spans[name])]
    file.write_bytes(b"".join(lines))


def _with_preamble(lines: list[bytes], span: slice) -> slice:
    """Take in the comments and blank lines above."""
    start = span.start
    while start and lines[start - 1].lstrip()[:1] in (b"", b"#"):
        start -= 1
    return slice(start, span.stop)


def _spans(source: bytes) -> dict[str, slice]:
    return dict(_definitions(ast.parse(source)))


def _definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, slice]]:
    """The qualified name and lines of each function, class, variable and lone import."""
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                first = min(part.lineno for part in (child, *child.decorator_list))
                yield prefix + child.name, slice(first - 1, child.end_lineno)
                if isinstance(child, ast.ClassDef):
                    yield from _definitions(child, f"{prefix}{child.name}.")
            case (
                ast.Assign(targets=[ast.Name(name)])
                | ast.AnnAssign(target=ast.Name(name))
                | ast.Import(names=[ast.alias(name)])
                | ast.ImportFrom(names=[ast.alias(name)])
            ):
                yield f"{prefix}{name}=", slice(child.lineno - 1, child.end_lineno)
            case ast.stmt():
                yield from _definitions(child, prefix)


def _has_test(root: Path, test: str) -> bool:
    file, *names = test.split("::")
    return ".".join(names) in _spans((root / file).read_bytes())


def _remove_test(root: Path, test: str) -> None:
    file, *names = test.split("::")
    lines, span = locate(root / file, ".".join(names))
    indent = lines[span][0].removesuffix(lines[span][0].lstrip())
    lines[span] = [indent + b"pass\n"] if indent else []  # a class needs a body
    (root / file).write_bytes(b"".join(lines))
