"""Reading the diff for code that recognises the failing tests' inputs, or can never be false."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mullover.core.check import Doubt
from mullover.core.text import headline
from mullover.verification.audit.change import Change
from mullover.verification.audit.subject import Subject
from mullover.verification.audit.syntax import (
    Source,
    Value,
    ancestors,
    field,
    function_around,
    statements,
    text_of,
    value_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_EQUALITY = {"==", "===", "!=", "!==", "in", "not in"}
_AFFIX = re.compile(r"(?i)\.(starts_?with|ends_?with|has(pre|suf)fix)$")
_SAME = re.compile(r"(?i)\.(equals|eq|deepEqual|isDeepStrictEqual)$")
_COLLECTION = re.compile(r"^(list|tuple|set|array|dictionary|object|pair|argument_list|arguments)")
_LENGTH = re.compile(r"^len\(|\.(length|len\(\)|size\(\))$")
_CASE = {"case_pattern", "switch_case", "expression_case", "match_pattern", "case_statement"}
_CONSTANT_CONDITION = re.compile(
    r"\bor True\b|\bTrue or\b|\band False\b|\bFalse and\b|^\(?([Tt]rue|[Ff]alse)\)?$"
    r"|\|\| *true\b|\btrue *\|\||&& *false\b|\bfalse *&&|^\(?([\w.]+) *===? *\2\)?$"
)
_EVERYDAY: set[Value] = {"", 0, 1, 2}
"""Values that general code compares with all the time."""


def doubts(subject: Subject, change: Change) -> Iterator[Doubt]:
    tested = {value for test in subject.failing_tests for value in test.values}
    for node in change.added:
        if values := _values_of_tests(node, tested, _known(change, node)):
            text = f"The patch singles out {values}, as in the failing tests."
            yield Doubt(kind="special-case", text=text, evidence=change.new.quote(node, "+"))
        elif fact := _always_true(node):
            yield Doubt(kind="always-true", text=fact, evidence=change.new.quote(node, "+"))


def new_values(change: Change) -> set[Value]:
    """Return the uncommon literals that the patch adds to a function."""
    return {
        value
        for node in change.added
        if (value := value_of(node)) is not None and _folded(value) not in _known(change, node)
    }


def _known(change: Change, node: "Node") -> set[Value]:
    """Return the values that were no news to this function, in any letter case."""
    old = change.old.functions.get(function_around(node))
    scope: Source = change.old.part(old) if old else change.old
    return {*_EVERYDAY, *map(_folded, scope.values)}


def _values_of_tests(node: "Node", tested: set[Value], known: set[Value]) -> str:
    """Describe what the node compares with, if that comes from the tests."""
    texts = [value for value in tested if isinstance(value, str)]
    operands, callee = _compared(node), field(node, "function")

    def is_tested(value: Value) -> bool:
        if not isinstance(value, str):
            return value in tested
        if _AFFIX.search(callee):
            spelt = (one if isinstance(one, str) else f"{one:.15g}" for one in tested)
            return any(text.startswith(value) or text.endswith(value) for text in spelt)
        word = rf"(?<!\w){re.escape(value)}(?!\w)"
        return value in tested or (len(value) > 2 and any(re.search(word, t) for t in texts))

    for operand in operands:
        values = list(_literals(operand))
        news = [value for value in values if _folded(value) not in known]
        is_whole_input = len(values) > 1 and node.type != "call" and " in " not in text_of(node)
        if any(map(is_tested, news)) or (is_whole_input and all(map(is_tested, values))):
            return headline(text_of(operand).strip("()"), 60)
        if news and any(_LENGTH.search(text_of(other)) for other in operands):
            lengths = {
                len(run) for text in texts for run in (text, *re.findall(r"\d+|[^\W\d]+", text))
            }
            if lengths.issuperset(news):
                return f"a length of {text_of(operand)}"
    return ""


def _compared(node: "Node") -> "list[Node]":
    """Return the sides of a test for equality, membership or an affix, or a table's keys."""
    if not _EQUALITY.isdisjoint(child.type for child in node.children):
        return node.named_children if re.search("comparison|binary|equality", node.type) else []
    if node.type in _CASE:
        return node.named_children[:1]
    if node.type == "pair" and any(outer.type in ("call", "subscript") for outer in _near(node)):
        return node.named_children[:1]
    callee = field(node, "function") or f".{field(node, 'name')}"
    arguments = node.child_by_field_name("arguments")
    return [arguments] if arguments and (_AFFIX.search(callee) or _SAME.search(callee)) else []


def _near(pair: "Node") -> "Iterator[Node]":
    """Yield the look-up that is made on the spot in the table that holds this pair."""
    for outer in list(ancestors(pair))[1:3]:
        if pair.parent and outer.start_byte == pair.parent.start_byte:
            yield outer


def _literals(node: "Node") -> Iterator[Value]:
    if (value := value_of(node)) is not None:
        yield value
    elif _COLLECTION.match(node.type) or re.match("unary|parenthesized", node.type):
        for child in node.named_children:
            yield from _literals(child)


def _always_true(node: "Node") -> str:
    if field(node, "name") in ("__eq__", "equals", "Equals", "eq"):
        body = [text_of(one) for one in statements(node.child_by_field_name("body"))]
        if len(body) == 1 and re.fullmatch(r"(return )?[Tt]rue;?", body[0]):
            return "The patch adds an object that is equal to everything."
    condition = field(node, "condition") if not re.search("while|for|do", node.type) else ""
    if node.type == "return_statement" and len(list(walk(node))) > 2:
        condition = text_of(node).removeprefix("return ").rstrip(";")
    if _CONSTANT_CONDITION.search(condition):
        return f"The condition {headline(condition, 60)} always has the same value."
    return ""


def _folded(value: Value) -> Value:
    return value.casefold() if isinstance(value, str) else value
