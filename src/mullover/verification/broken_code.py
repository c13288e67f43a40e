"""Breaking files on purpose, to learn whether a command runs them."""

import ast
from collections.abc import Iterable
from operator import attrgetter

from mullover.core.parsing import parse_python
from mullover.workspace.source import decode
from mullover.workspace.store import ObjectStore

# No `except` swallows this, a linter accepts it, and its status is unlike a bug's.
_PYTHON = b"import os\n\nos._exit(86)\n"
_OTHER = b")} broken on purpose {(\n"


def replaced(store: ObjectStore, tree: str, paths: Iterable[str]) -> str:
    """Return the tree in which these files hold nothing but a fault."""
    return store.write(tree, {path: _fault(path) for path in paths})


def failing_on_load(store: ObjectStore, tree: str, paths: Iterable[str]) -> str:
    """Return the tree in which they end in a fault, so that merely searching them is unaffected."""
    texts = store.read_many(tree, paths)
    return store.write(tree, {path: text + b"\n" + _fault(path) for path, text in texts.items()})


def _fault(path: str) -> bytes:
    return _PYTHON if path.endswith(".py") else _OTHER


def failing_when_run(store: ObjectStore, base: str, tree: str, paths: Iterable[str]) -> str:
    """Return the tree in which the changed code fails if it runs, and reads much as it did.

    Where only the bodies of Python functions changed, those fail. Else the whole file does.
    """
    new = store.read_many(tree, paths)
    old = store.read_many(base, new)
    changes = {}
    for path, text in new.items():
        lines, fault = text.splitlines(keepends=True), _fault(path)
        starts = _changed_bodies(old.get(path, b""), text) if path.endswith(".py") else []
        for line, indent in sorted(starts, reverse=True):
            lines.insert(line - 1, lines[line - 1][:indent] + b"__import__('os')._exit(86)\n")
        if not starts:
            lines.insert(int(text.startswith(b"#!")), fault)
        changes[path] = b"".join(lines)
    return store.write(tree, changes)


def _changed_bodies(old: bytes, new: bytes) -> list[tuple[int, int]]:
    """Return the line and column at which each changed body starts, if nothing else changed."""
    before, after = (parse_python(decode(text)) for text in (old, new))
    if not (before and after):
        return []
    were, are = _cut_bodies(before), _cut_bodies(after)
    if ast.dump(before) != ast.dump(after):
        return []
    starts = []
    for was, now in zip(were, are, strict=True):
        if now and list(map(ast.dump, was)) != list(map(ast.dump, now)):
            first = min([now[0], *getattr(now[0], "decorator_list", [])], key=attrgetter("lineno"))
            if new.splitlines()[first.lineno - 1][: now[0].col_offset].strip():
                return []  # the body is on the line of its `def`
            starts.append((first.lineno, now[0].col_offset))
    return starts


def _cut_bodies(module: ast.Module) -> list[list[ast.stmt]]:
    """Remove and return the body of each outer function, leaving its docstring."""
    bodies = []
    nodes: list[ast.AST] = [module]
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            kept = int(ast.get_docstring(node) is not None)
            bodies.append(node.body[kept:])
            del node.body[kept:]
        else:
            nodes += ast.iter_child_nodes(node)
    return bodies
