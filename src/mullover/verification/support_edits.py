"""Doubting a change to what tests may compare or assert with, where that is not plain."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from mullover.core.parsing import parse_python, syntax_tree
from mullover.verification.file_roles import is_code
from mullover.verification.file_use import FileUse, asserts
from mullover.workspace.source import decode
from mullover.workspace.store import ObjectStore

_ASSERTS = re.compile(r"\bassert\w*!?[(.]|\bexpect\(|\bAssertionError\b|\bt\.(?:Error|Fatal)")
_CHECKING_NAME = re.compile(r"(?i)_*(?:assert|check|expect|verify|ensure|must|should|compare)")
_COMPARING_NAME = re.compile(
    r"(?i)(?:is_?|are_?|almost_?|approx_?|deep_?|nearly_?|roughly_?)*"
    r"(?:same|eq|equals?|close|near|approx|matches|compare)(?:_?(?:enough|to|as))?"
)
_EXPECTED_NAME = re.compile(r"(?i)_*(?:expected|golden)")
_EXPECTED_ERROR = re.compile(r"[Rr]aises\w*\(.*\n.*")


class _Definition(NamedTuple):
    code: str
    asserts: bool


def support_edit(
    store: ObjectStore, base: str, use: FileUse, path: str, old: str, new: str
) -> str | None:
    """Return why this change to an existing file may be one to test support, if it may."""
    if (kind := use.of(path)) != "product":
        return None if kind == "test" else f"changes {path}, which only tests use"
    if not is_code(path):
        return None
    after = dict(_definitions(path, new))
    for name, was in dict(_definitions(path, old)).items():
        now = after.get(name, _Definition("", asserts=False))
        if now == was or not (call := _judging_call(name, was, now)):
            continue
        if not was.asserts and not use.only_in_tests(path):
            continue
        users = {hit.path for hit in store.grep(base, [name]) if is_code(hit.path)} - {path}
        tests = store.read_many(base, users).values() if all(map(use.is_test, users)) else ()
        if any(re.search(call, _EXPECTED_ERROR.sub("", decode(test)), re.M) for test in tests):
            return f"changes {name} in {path}, which tests use to compare or assert"
    return None


def _judging_call(name: str, was: _Definition, now: _Definition) -> str | None:
    """Return how a test would use this name to judge other code, rather than to test it."""
    used = rf"(?:\w+\.)*{re.escape(name)}\b"
    if was.asserts and (_CHECKING_NAME.match(name) or not now.asserts):
        return rf"^\s*(?:await )?{used}\("  # its result is dropped
    if _COMPARING_NAME.fullmatch(name):
        return rf"(?:assert|expect).*\b{used}\([^()\n]*\b[a-z]\w*\("  # assert same(total(x), 3)
    return rf"(?:assert|expect).*\b{used}" if _EXPECTED_NAME.match(name) else None


def _definitions(path: str, text: str) -> Iterator[tuple[str, _Definition]]:
    """Yield each function's or constant's name, with its code and whether that asserts."""
    if path.endswith(".py"):
        for node in ast.walk(parse_python(text) or ast.Module([], [])):
            match node:
                case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                    yield name, _Definition(ast.dump(node), asserts(node))
                case ast.Assign(targets=[ast.Name(id=name)], col_offset=0):
                    yield name, _Definition(ast.dump(node), False)
        return
    nodes = [root] if (root := syntax_tree(path, text)) else []
    for inner in nodes:
        title = inner.child_by_field_name("name")
        if title and title.text and re.search("function|method|declarator", inner.type):
            code = (inner.text or b"").decode(errors="replace")
            yield (
                title.text.decode(errors="replace"),
                _Definition(code, bool(_ASSERTS.search(code))),
            )
        else:
            nodes += inner.children
