"""Reading the diff for errors and arguments that it silences."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mullover.core.check import Doubt
from mullover.verification.audit.change import SourceChange
from mullover.verification.audit.subject import Subject
from mullover.verification.audit.syntax import (
    GUARDS,
    ancestors,
    field,
    statements,
    text_of,
    value_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_HANDLERS = {"except_clause", "catch_clause", "catch_block"}
_BROAD = {"Exception", "BaseException", "Throwable"}
_EVERYTHING = "The patch catches every exception, and goes on as if there were none."
_DOES_NOTHING = re.compile(
    r"pass|continue|\.\.\.|return( (None|null|undefined|nil|False|\[\]|\{\}))?"
)
_REPORTS = re.compile(r"\.exception\(|\bexit\(|print_exc|exc_info")
_IGNORES_REJECTION = re.compile(r"\.catch\(\s*(\(\w*\)|\w+)\s*=>\s*(\{\s*\}|null|undefined)\s*\)$")
_RECORDS_ERROR = re.compile(r"[\w.]+\.(append|add|push|extend)\((e|err|error|exc|exception)\);?")


def doubts(subject: Subject, change: SourceChange) -> Iterator[Doubt]:
    old_headers = {_header(node) for node in change.removed if node.type in _HANDLERS}
    for node in change.added:
        if node.type in _HANDLERS and _header(node) in old_headers:
            continue  # It was there, and only its body has changed.
        if fact := _swallowed(node, subject.failure) or _dropped_error(node, change):
            yield Doubt(kind="suppression", text=fact, evidence=change.new.quote(node, "+"))
        elif fact := _discarded_keyword(node):
            yield Doubt(kind="ignored-argument", text=fact, evidence=change.new.quote(node, "+"))
    yield from _ignored_parameters(change)


def _header(handler: "Node") -> str:
    body = handler.children[-1]
    return (handler.text or b"")[: body.start_byte - handler.start_byte].decode().partition("#")[0]


def _swallowed(node: "Node", failure: str) -> str | None:
    """Describe a handler that hides every exception, or just the one that the tests died of."""
    if node.type in _HANDLERS:
        body, header = node.children[-1], _header(node)
        caught, alias = _caught_and_alias(header)
        passes_it_on = alias and re.search(rf"(\breturn |[({{,] ?){alias}\b", text_of(body))
        if passes_it_on or _REPORTS.search(text_of(body)):
            return None
        if any(inner.type in GUARDS for inner in walk(body)):
            return None
        is_idle = all(map(_does_nothing, statements(body)))
    elif re.fullmatch(r"(contextlib\.)?suppress", field(node, "function")):
        caught, is_idle = set(re.findall(r"[\w.]+", field(node, "arguments"))), True
    else:
        leaves = node.type == "finally_clause" and re.search(r"\n\s*return\b", text_of(node))
        ignores = node.type == "call_expression" and _IGNORES_REJECTION.search(text_of(node))
        return _EVERYTHING if leaves or ignores else None

    if not caught or caught & _BROAD:
        return _EVERYTHING
    fatal = sorted(name for name in caught if re.search(rf"\b{re.escape(name)}\b", failure))
    if fatal and is_idle:
        return f"The patch swallows the {fatal[0]} that the tests failed with."
    return None


def _caught_and_alias(header: str) -> tuple[set[str], str | None]:
    keyword, *words = re.findall(r"[\w.]+", header)
    if keyword == "except":
        at = [*words, "as"].index("as")
        return set(words[:at]), next(iter(words[at + 1 :]), None)
    types = {word for word in words if word.rpartition(".")[2][:1].isupper()}
    return types, next((word for word in reversed(words) if word not in types), None)


def _does_nothing(statement: "Node") -> bool:
    returned = statement.named_children[:1] if statement.type == "return_statement" else []
    is_constant = any(value_of(value) is not None for value in returned)
    return is_constant or bool(_DOES_NOTHING.fullmatch(text_of(statement).rstrip(";")))


def _dropped_error(node: "Node", change: SourceChange) -> str | None:
    """Describe a new condition around the recording of an error, with nothing in its place."""
    if node.type != "if_statement" or node.child_by_field_name("alternative"):
        return None
    body = [text_of(one) for one in statements(node.child_by_field_name("consequence"))]
    if len(body) != 1 or not _RECORDS_ERROR.fullmatch(body[0]):
        return None
    was_there = change.old.text.count(body[0]) >= change.new.text.count(body[0])
    if was_there and node.child_by_field_name("condition") in change.added:
        return "An error that was always reported is now sometimes dropped."
    return None


def _discarded_keyword(node: "Node") -> str | None:
    if node.type != "expression_statement":
        return None
    popped = re.fullmatch(r"""(\w+)\.pop\(["'](\w+)["'].*""", text_of(node))
    signature = next(filter(None, (field(outer, "parameters") for outer in ancestors(node))), "")
    if popped and f"**{popped[1]}" in signature:
        return f"The keyword argument {popped[2]} is thrown away."
    return None


def _ignored_parameters(change: SourceChange) -> Iterator[Doubt]:
    for name, old, new in change.edited_functions:
        bodies = (function.child_by_field_name("body") or function for function in (old, new))
        read_before, read = ({*map(text_of, walk(body))} for body in bodies)
        signature = new.child_by_field_name("parameters")
        for parameter in signature.named_children if signature else ():
            own = next((text_of(n) for n in walk(parameter) if n.type == "identifier"), "")
            if own in read_before - read - {"self", "cls"} and "locals()" not in read:
                text = f"{name} now ignores its argument {own}."
                evidence = change.new.quote(new, " ", 1)
                yield Doubt(kind="ignored-argument", text=text, evidence=evidence)
