"""Source code as syntax trees, in terms that hold for every language with a grammar."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from textwrap import dedent
from typing import TYPE_CHECKING

from mullover.core.parsing import syntax_tree

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTION = re.compile(r"(function|method|constructor)_(definition|declaration|item)|^method$")
_TYPE = re.compile(r"(class|struct|enum|interface|trait)_(definition|declaration|item)|^class$")
_STRING = re.compile(r"^(\w+_)?(string|char|rune|character)(_literal)?$")
_NUMBER = re.compile(r"^(number|integer|float)$|(number|int|integer|float|point|real)_literal$")
_QUOTED = re.compile(r"""[a-zA-Z]{0,2}("{3}|'{3}|["'`])(.*)\1""", re.S)

GUARDS = {"raise_statement", "throw_statement", "assert_statement", "throw_expression"}

Value = str | float


class Source:
    """A file, or a part of one. Without a grammar it has no nodes."""

    def __init__(self, path: str, text: str, root: "Node | None" = None) -> None:
        self.path, self.text, self._root = path, text, root

    @cached_property
    def root(self) -> "Node | None":
        return self._root or syntax_tree(self.path, self.text)

    @cached_property
    def definitions(self) -> "dict[str, Node]":
        """Functions and types by qualified name. Of namesakes, the last."""
        nodes = walk(self.root, _spans_lines) if self.root else ()
        return {name: node for node in nodes if (name := _qualified_name(node))}

    @cached_property
    def functions(self) -> "dict[str, Node]":
        return {name: node for name, node in self.definitions.items() if is_function(node)}

    @cached_property
    def values(self) -> set[Value]:
        nodes = walk(self.root) if self.root else ()
        return {value for node in nodes if (value := value_of(node)) is not None}

    def part(self, node: "Node") -> "Source":
        """Return a definition, with its decorators."""
        whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
        return Source(self.path, dedent(" " * whole.start_point.column + text_of(whole)), whole)

    @cached_property
    def lines(self) -> list[str]:
        return re.findall(r".*\n|.+", self.text)

    def on_lines(self, spans: Sequence[slice]) -> "list[Node]":
        """Return the nodes that touch these lines, which are counted from 0."""

        stops = [span.stop for span in spans]

        def touches(node: "Node") -> bool:
            at = bisect(stops, node.start_point.row)
            return at < len(spans) and spans[at].start <= node.end_point.row

        return list(filter(touches, walk(self.root, touches))) if self.root else []

    def quote(self, node: "Node", sign: str, most: int = 4) -> str:
        """Return the node's first lines, as a diff has them."""
        first = node.start_point.row
        lines = self.text.split("\n")[first : node.end_point.row + 1][:most]
        return "\n".join([f"{self.path}:{first + 1}", *(sign + line for line in lines)])


def walk(node: "Node", enters: "Callable[[Node], bool]" = lambda _: True) -> "Iterator[Node]":
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children) if enters(node) else ()


def surplus(nodes: "Sequence[Node]", others: "Sequence[Node]") -> "list[Node]":
    """Return the nodes whose code is more frequent here than among the others."""
    extra = Counter(map(_code, nodes)) - Counter(map(_code, others))
    return [node for node in nodes if _code(node) in extra]


def ancestors(node: "Node") -> "Iterator[Node]":
    while node.parent:
        yield (node := node.parent)


def text_of(node: "Node | None") -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def field(node: "Node", name: str) -> str:
    return text_of(node.child_by_field_name(name))


def is_function(node: "Node") -> bool:
    return bool(_FUNCTION.search(node.type))


def is_private(path: str, name: str) -> bool:
    own = name.rpartition(".")[2]
    return own[:1].islower() if path.endswith(".go") else bool(re.fullmatch(r"[_#].*(?<!__)", own))


def function_around(node: "Node") -> str:
    """Return the qualified name of the innermost function that holds the node."""
    return next((_qualified_name(outer) for outer in ancestors(node) if is_function(outer)), "")


def statements(block: "Node | None") -> "list[Node]":
    """Return what a block holds, without comments and docstrings."""
    held = [node for node in (block.named_children if block else ()) if "comment" not in node.type]
    return [node for node in held if not _QUOTED.fullmatch(text_of(node))]


def value_of(node: "Node") -> Value | None:
    """Return what a string or number literal holds."""
    if _STRING.match(node.type) and (quoted := _QUOTED.fullmatch(text_of(node))):
        return quoted[2]
    if _NUMBER.search(node.type) and (digits := re.match(r"[\d_]*\.?\d+(e-?\d+)?", text_of(node))):
        return float(digits[0].replace("_", ""))
    return None


def _qualified_name(node: "Node") -> str:
    def own_name(node: "Node") -> str:
        if not (is_function(node) or _TYPE.search(node.type)):
            return ""
        return field(node, "name") or field(node, "declarator").partition("(")[0].lstrip("*& ")

    if not (name := own_name(node)):
        return ""
    return ".".join([*reversed(list(filter(None, map(own_name, ancestors(node))))), name])


def _spans_lines(node: "Node") -> bool:
    return node.start_point.row < node.end_point.row or not node.parent


def _code(node: "Node") -> tuple[str, str]:
    return node.type, "".join(text_of(node).split()).replace("'", '"')
