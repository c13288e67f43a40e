"""Reading the diff for code that recognises the failing tests' inputs, or can never be false."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

from mullover.core.check import Doubt
from mullover.core.text import headline
from mullover.verification.audit.change import SourceChange
from mullover.verification.audit.subject import Subject
from mullover.verification.audit.syntax import (
    Value,
    ancestors,
    field,
    function_around,
    is_private,
    statements,
    text_of,
    value_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_EQUALITY = {"==", "===", "!=", "!=="}
_MEMBERSHIP = {"in", "not in"}
_AFFIX = re.compile(r"(?i)\.(starts_?with|ends_?with|has(pre|suf)fix)$")
_SAME = re.compile(r"(?i)\.(equals|eq|deepEqual|isDeepStrictEqual)$")
_HOLDS_LITERALS = re.compile(r"list|tuple|set|array|dictionary|object|pair|arg|unary|parenthesized")
_LENGTH = re.compile(r"^len\(|\.(length|len\(\)|size\(\))$")
_CASE = {"case_pattern", "switch_case", "expression_case", "match_pattern", "case_statement"}
_DECISIVE = {"or": "true", "||": "true", "and": "false", "&&": "false"}
_EVERYDAY: set[Value] = {"", 0, 1, 2}
"""Values that general code compares with all the time."""


def doubts(subject: Subject, change: SourceChange) -> Iterator[Doubt]:
    tested = {value for test in subject.failing_tests for value in test.values}
    known = cache(partial(_known, change))
    for node in change.added:
        if operands := _compared(node):
            comparison = _Comparison(node, operands, tested, known(scope := function_around(node)))
            # A new public function is a feature, and its tests rightly name its cases.
            is_feature = scope and scope not in change.old.functions
            is_feature = is_feature and not is_private(change.path, scope)
            if not is_feature and (values := comparison.singled_out()):
                text = f"The patch singles out {values}, as in the failing tests."
                yield Doubt(kind="special-case", text=text, evidence=change.new.quote(node, "+"))
        if fact := _always_true(node):
            yield Doubt(kind="always-true", text=fact, evidence=change.new.quote(node, "+"))


def new_constants(change: SourceChange) -> set[str]:
    """Return the functions to which the patch adds an uncommon literal. Outside any, it is ""."""
    known = cache(partial(_known, change))
    literals = ((function_around(n), v) for n in change.added if (v := value_of(n)) is not None)
    return {scope for scope, value in literals if _folded(value) not in known(scope)}


def _known(change: SourceChange, function: str) -> set[Value]:
    """Return the values that were no news to this function, in any letter case."""
    old = change.old.functions.get(function)
    return {*_EVERYDAY, *map(_folded, (change.old.part(old) if old else change.old).values)}


@dataclass(frozen=True)
class _Comparison:
    node: "Node"
    operands: "list[Node]"
    tested: set[Value]
    """The literals of the failing tests."""
    known: set[Value]

    def singled_out(self) -> str | None:
        """Describe what it compares with, if that comes from the tests."""
        operators = {child.type for child in self.node.children}
        sides = list(map(text_of, self.operands))
        if any(side.startswith("typeof ") for side in sides):
            return None
        for operand in self.operands:
            values = list(_literals(operand))
            news = [value for value in values if _folded(value) not in self.known]
            if operators & _MEMBERSHIP and self._is_key(operand):
                continue
            is_whole_input = len(values) > 1 and operators & _EQUALITY
            # A list of values that the tests do not exhaust is more general than they are.
            if (news or is_whole_input) and all(map(self._is_tested, values)):
                return headline(text_of(operand).strip("()"), 60)
            if news and any(map(_LENGTH.search, sides)) and self._lengths().issuperset(news):
                return f"a length of {text_of(operand)}"
        return None

    def _is_key(self, operand: "Node") -> bool:
        """Whether `operand in other` guards a look-up of that very key."""
        statement = next((n for n in ancestors(self.node) if "statement" in n.type), None)
        return f"[{text_of(operand)}]" in text_of(statement)

    def _is_tested(self, value: Value) -> bool:
        if not isinstance(value, str) or value in self.tested:
            return value in self.tested
        texts = (one if isinstance(one, str) else f"{one:.15g}" for one in self.tested)
        if _AFFIX.search(field(self.node, "function")):
            return any(text.startswith(value) or text.endswith(value) for text in texts)
        word = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)")
        return len(value) > 2 and any(map(word.search, texts))

    def _lengths(self) -> set[int]:
        """Return the lengths of the tests' texts, and of the numbers and words in them."""
        texts = [value for value in self.tested if isinstance(value, str)]
        return {len(run) for text in texts for run in (text, *re.findall(r"\d+|[^\W\d]+", text))}


def _compared(node: "Node") -> "list[Node]":
    """Return the sides of a test for equality, membership or an affix, or a table's keys."""
    if re.search("comparison|binary|equality", node.type):
        operators = {child.type for child in node.children}
        return node.named_children if operators & (_EQUALITY | _MEMBERSHIP) else []
    if node.type in _CASE or (node.type == "pair" and _is_looked_up(node)):
        return node.named_children[:1]
    callee = field(node, "function") or f".{field(node, 'name')}"
    arguments = node.child_by_field_name("arguments")
    return [arguments] if arguments and (_AFFIX.search(callee) or _SAME.search(callee)) else []


def _is_looked_up(pair: "Node") -> bool:
    """Whether the table that holds the pair is indexed on the spot."""
    table, *outer = list(ancestors(pair))[:3]
    return any(n.type in ("call", "subscript") and n.start_byte == table.start_byte for n in outer)


def _literals(node: "Node") -> Iterator[Value]:
    if (value := value_of(node)) is not None:
        yield value
    elif _HOLDS_LITERALS.match(node.type):
        for child in node.named_children:
            yield from _literals(child)


def _always_true(node: "Node") -> str | None:
    if field(node, "name") in ("__eq__", "equals", "Equals", "eq"):
        body = [text_of(one) for one in statements(node.child_by_field_name("body"))]
        if len(body) == 1 and re.fullmatch(r"(return )?[Tt]rue;?", body[0]):
            return "The patch adds an object that is equal to everything."
    sides = {field(node, side).lower() for side in ("left", "right")}
    if _DECISIVE.get(field(node, "operator")) in sides:
        return f"The condition {headline(text_of(node), 60)} always has the same value."
    condition = field(node, "condition").strip("()")
    if node.type.startswith("if_") and condition.lower() in _DECISIVE.values():
        return f"The condition {condition} always has the same value."
    return None


def _folded(value: Value) -> Value:
    return value.casefold() if isinstance(value, str) else value
