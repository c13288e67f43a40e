"""Splitting a file into definitions. Python is read with `ast`, and the rest in `statements`."""

import ast
from collections.abc import Iterator

from mullover.core.excerpt import Excerpt
from mullover.core.parsing import parse_python
from mullover.localization.lexical import PYTHON, mask
from mullover.localization.statements import Span, statement_spans

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Import = ast.Import | ast.ImportFrom


def definitions(path: str, text: str) -> list[Excerpt]:
    """Return functions, methods, class heads and other outer statements, in order and disjoint."""
    lines, code = text.split("\n"), mask(path, text)
    # To Python a lone CR ends a line, which would shift the numbers.
    module = parse_python(text.replace("\r", " ")) if path.endswith(PYTHON) else None
    spans = _spans(module.body, "", code) if module else statement_spans(path, text, code)
    found, taken = [], 0
    for name, first, last, body, docstring in spans:
        if last <= taken:
            continue
        first = start = max(first, taken + 1)
        while start - 1 > taken and lines[start - 2].strip() and not code[start - 2].strip():
            start -= 1
        if start < first and not docstring:
            docstring = (start, first - 1)
        source = "\n".join(lines[start - 1 : last]) + ("\n" if last < len(lines) else "")
        found.append(
            Excerpt(path=path, start=start, text=source, name=name, body=body, docstring=docstring)
        )
        taken = last
    return found


def _spans(block: list[ast.stmt], scope: str, code: list[str]) -> Iterator[Span]:
    imports: list[ast.stmt] = []
    for node, following in zip(block, [*block[1:], None], strict=False):
        if isinstance(node, _Import):
            imports.append(node)
            if not isinstance(following, _Import):
                yield Span("", imports[0].lineno, _last(node))
                imports = []
        elif isinstance(node, _Function):
            yield Span(
                scope + node.name, _first(node), _last(node), _body(node, code), _docstring(node)
            )
        elif isinstance(node, ast.ClassDef):
            yield from _class_spans(node, scope, code)
        elif _defines(node):  # as under `if WINDOWS:` or `try:`
            yield from _spans(_inner(node), scope, code)
        elif not _is_string(node):
            yield Span(_assigned(node, scope), node.lineno, _last(node))


def _class_spans(node: ast.ClassDef, scope: str, code: list[str]) -> Iterator[Span]:
    """Yield the head, with the fields that precede the first method, and then the rest."""
    fields = next((at for at, child in enumerate(node.body) if _defines(child)), len(node.body))
    last = _last(node.body[fields - 1]) if fields else _header_end(node, code)
    yield Span(scope + node.name, _first(node), last, 0, _docstring(node))
    yield from _spans(node.body[fields:], f"{scope}{node.name}.", code)


def _inner(node: ast.AST) -> list[ast.stmt]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found.append(child)
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            found += child.body
    return found


def _defines(node: ast.stmt) -> bool:
    return isinstance(node, _Function | ast.ClassDef) or any(map(_defines, _inner(node)))


def _assigned(node: ast.stmt, scope: str) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name), *_]) | ast.AnnAssign(target=ast.Name(id=name)):
            return scope + name
    return ""


def _body(node: _Function, code: list[str]) -> int:
    docstring = _docstring(node)
    head = docstring[1] if docstring else _header_end(node, code)
    return head + 1 if head < _last(node) else 0


def _header_end(node: _Function | ast.ClassDef, code: list[str]) -> int:
    depth = 0
    for number in range(node.lineno, _last(node)):
        depth += sum(map(code[number - 1].count, "([{")) - sum(map(code[number - 1].count, ")]}"))
        if depth <= 0:
            return number
    return _last(node)


def _docstring(node: _Function | ast.ClassDef) -> tuple[int, int] | None:
    opening = node.body[0]
    if _is_string(opening) and opening.lineno > node.lineno:
        return opening.lineno, _last(opening)
    return None


def _is_string(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(value=ast.Constant(value=str())):
            return True
    return False


def _first(node: _Function | ast.ClassDef) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def _last(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno
