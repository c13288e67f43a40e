"""Making the changed Python functions report their calls to the `replay` package."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mullover.core.parsing import parse_python

PACKAGE = "mullover_replay"
_MAX_CONSTANTS = 6
_MAX_EXAMPLES = 12
_STATES_RESULT = r"(?:\n|#?\s*(?:={1,3}>?|-+>|[→➞]|(?:should )?returns?\b))"

Function = ast.FunctionDef | ast.AsyncFunctionDef


class ProbedFile(NamedTuple):
    old: str
    new: str
    functions: list[str]


def with_probes(old: str, new: str) -> ProbedFile:
    """Put a probe into each function that the change affects, in both texts."""
    old, new = (re.sub(r"\r\n?", "\n", text) for text in (old, new))
    before, after = parse_python(old), parse_python(new)
    if not (before and after):
        return ProbedFile(old, new, [])
    was, now = dict(_functions(before)), dict(_functions(after))
    reassigned = {name for name, _ in _assignments(before) ^ _assignments(after)}
    probes = {
        name: _probe(was[name], function)
        for name, function in now.items()
        if name in was
        and (_own_code(function) != _own_code(was[name]) or _reads(function, reassigned))
    }
    return ProbedFile(_inserted(old, was, probes), _inserted(new, now, probes), list(probes))


def _functions(node: ast.AST, scope: str = "") -> Iterator[tuple[str, Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            # A property's setter has the name of its getter.
            roles = [d.attr for d in child.decorator_list if isinstance(d, ast.Attribute)]
            yield scope + child.name + ".setter" * ("setter" in roles), child
        if isinstance(child, Function | ast.ClassDef):
            yield from _functions(child, f"{scope}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _functions(child, scope)


def _assignments(node: ast.AST) -> set[tuple[str, str]]:
    """Return each name that a module or its classes assign, with the value's code."""
    found = set()
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AnnAssign):
            stored = (one for one in ast.walk(child) if isinstance(one, ast.Name))
            found |= {(n.id, ast.dump(child)) for n in stored if isinstance(n.ctx, ast.Store)}
        elif not isinstance(child, Function | ast.expr):
            found |= _assignments(child)
    return found


def _own_code(function: Function) -> list[str]:
    parts = [function.args, *function.decorator_list, *_statements(function)]
    return [ast.dump(part) for part in parts]


def _statements(function: Function) -> list[ast.stmt]:
    return function.body[ast.get_docstring(function, clean=False) is not None :]


def _reads(function: Function, names: set[str]) -> bool:
    read = (getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(function))
    return not names.isdisjoint(read)


def _probe(old: Function, new: Function) -> str:
    """Return the statement. It is the same on both trees, so that both try the same inputs."""
    compared = (
        node.value
        for function in (new, old)
        for comparison in ast.walk(function)
        if isinstance(comparison, ast.Compare)
        for node in ast.walk(comparison)
        if isinstance(node, ast.Constant) and type(node.value) in (int, str)
    )
    constants = list(dict.fromkeys(compared))[:_MAX_CONSTANTS]
    examples = list(_examples(new))[:_MAX_EXAMPLES]
    return f"__import__({PACKAGE!a}).enter({_annotations(old.args)!a}, {constants!a}, {examples!a})"


def _annotations(signature: ast.arguments) -> dict[str, str]:
    """Return the type of each parameter. One whose default is None may be None."""
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [None] * (len(positional) - len(signature.defaults)) + signature.defaults
    parameters = zip(
        [*positional, *signature.kwonlyargs], [*defaults, *signature.kw_defaults], strict=True
    )
    return {
        parameter.arg: (ast.unparse(parameter.annotation) if parameter.annotation else "Any")
        + " | None" * (isinstance(default, ast.Constant) and default.value is None)
        for parameter, default in parameters
    }


def _examples(function: Function) -> Iterator[str]:
    """Yield `call, result` for each example in the docstring that is made of literals."""
    pattern = rf"(?<![\w.])({function.name}\(.*?\))[ \t]*{_STATES_RESULT}[ \t]*(.+)"
    for call, result in re.findall(pattern, ast.get_docstring(function) or ""):
        module = parse_python(source := f"{call}, ({result.partition(' #')[0].rstrip(' .')})")
        names = [node for node in ast.walk(module) if isinstance(node, ast.Name)] if module else []
        if len(names) == 1 and "..." not in source:
            yield source


def _inserted(text: str, functions: Mapping[str, Function], probes: Mapping[str, str]) -> str:
    lines = text.encode(errors="surrogateescape").split(b"\n")  # The parser counts bytes.
    firsts = [
        (first, probes[name]) for name in probes for first in _statements(functions[name])[:1]
    ]
    for first, probe in sorted(firsts, key=lambda pair: -pair[0].lineno):
        at = min(node.lineno for node in [first, *getattr(first, "decorator_list", ())]) - 1
        head, rest = lines[at][: first.col_offset], lines[at][first.col_offset :]
        lines[at] = head + probe.encode() + (b"; " if head.strip() else b"\n" + head) + rest
    return b"\n".join(lines).decode(errors="surrogateescape")
