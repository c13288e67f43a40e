"""Reading the diff for what it silences or takes away: errors, guards, arguments, definitions."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mullover.core.check import Doubt
from mullover.verification.audit.change import Change
from mullover.verification.audit.subject import Subject
from mullover.verification.audit.syntax import (
    ancestors,
    field,
    function_around,
    statements,
    text_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_HANDLERS = {"except_clause", "catch_clause", "catch_block", "rescue"}
_GUARDS = {"raise_statement", "throw_statement", "assert_statement", "throw_expression"}
_BROAD = {"Exception", "BaseException", "Throwable", "StandardError"}
_DOES_NOTHING = re.compile(r"(pass|continue|\.\.\.|return( (None|null|undefined|nil))?);?")
_RECORDS_ERROR = re.compile(r"[\w.]+\.(append|add|push|extend)\((e|err|error|exc|exception)\);?")


def doubts(subject: Subject, change: Change) -> Iterator[Doubt]:
    for node in change.added:
        if fact := _swallowed(node, subject.failure) or _dropped_error(node, change):
            yield Doubt(kind="suppression", text=fact, evidence=change.new.quote(node, "+"))
        elif fact := _discarded_keyword(node):
            yield Doubt(kind="ignored-argument", text=fact, evidence=change.new.quote(node, "+"))
    yield from _deleted_definitions(subject, change)
    yield from _deleted_guards(subject, change)
    for name, old in change.old.functions.items():
        if (new := change.new.functions.get(name)) and text_of(new) != text_of(old):
            yield from _ignored_inputs(subject, change, name)


def _swallowed(node: "Node", failure: str) -> str:
    """Describe a handler that hides every exception, or just the one that the tests died of."""
    if node.type in _HANDLERS:
        body = node.named_children[-1]
        header = text_of(node)[: body.start_byte - node.start_byte]
        caught = set(re.findall(r"\b[A-Z]\w+", header))
        alias = re.findall(r"\bas (\w+)|(\w+)\s*\)\s*$", header)
        done = [text_of(statement) for statement in statements(body)]
        if any(inner.type in _GUARDS for inner in walk(body)):
            return ""
        if alias and re.search(rf"\b(return|=).*\b{''.join(alias[0])}\b", text_of(body)):
            return ""
    elif re.fullmatch(r"(contextlib\.)?suppress", field(node, "function")):
        caught, done = set(re.findall(r"\b[A-Z]\w+", field(node, "arguments"))), []
    else:
        return ""
    if not caught or caught & _BROAD:
        return "The patch catches every exception, and goes on as if there were none."
    fatal = sorted(name for name in caught if re.search(rf"\b{name}\b", failure))
    if fatal and all(map(_DOES_NOTHING.fullmatch, done)):
        return (
            f"The patch swallows the {fatal[0]} that the tests failed with, and leaves its cause."
        )
    return ""


def _dropped_error(node: "Node", change: Change) -> str:
    """Describe a new condition around the recording of an error, with nothing in its place."""
    if node.type != "if_statement" or node.child_by_field_name("alternative"):
        return ""
    body = [text_of(one) for one in statements(node.child_by_field_name("consequence"))]
    is_new = node.child_by_field_name("condition") in change.added
    if is_new and len(body) == 1 and _RECORDS_ERROR.fullmatch(body[0]):
        was_there = change.old.text.count(body[0]) >= change.new.text.count(body[0])
        return "An error that was always reported is now sometimes dropped." * was_there
    return ""


def _discarded_keyword(node: "Node") -> str:
    popped = re.fullmatch(r"""(\w+)\.pop\(["'](\w+)["'].*""", text_of(node))
    if not popped or node.type != "expression_statement":
        return ""
    signature = next(filter(None, (field(outer, "parameters") for outer in ancestors(node))), "")
    return f"The keyword argument {popped[2]} is thrown away." * (f"**{popped[1]}" in signature)


def _deleted_definitions(subject: Subject, change: Change) -> Iterator[Doubt]:
    moved = {_last(name) for other in subject.changes for name in _added(other)}
    gone = change.old.definitions.keys() - change.new.definitions.keys()
    for name, node in change.old.definitions.items():
        own, outer = _last(name), name.rpartition(".")[0]
        is_inner = outer in gone or outer in change.old.functions
        if name not in gone or is_inner or own in moved or _mentions(subject.symptom, own):
            continue
        if not re.fullmatch(r"_.*(?<!__)", own) or _mentions(change.new.text, own):
            text = f"The patch deletes {name}, which other code may use."
            yield Doubt(kind="deletion", text=text, evidence=change.old.quote(node, "-", 1))


def _deleted_guards(subject: Subject, change: Change) -> Iterator[Doubt]:
    """Find a `raise` or an assertion that is gone, with none added anywhere in its place."""
    added = sum(node.type in _GUARDS for one in subject.changes for node in one.added)
    for node in change.removed if not added else ():
        if node.type in _GUARDS and (name := function_around(node)) in change.new.functions:
            text = f"The patch deletes a guard of {name}, so what it refused now goes through."
            yield Doubt(kind="deletion", text=text, evidence=change.old.quote(node, "-"))


def _ignored_inputs(subject: Subject, change: Change, name: str) -> Iterator[Doubt]:
    """Find a parameter that is no longer read, and a setting that is no longer tested."""
    old, new = change.old.functions[name], change.new.functions[name]
    body_before, body = (one.child_by_field_name("body") for one in (old, new))
    if not (body_before and body):
        return
    read_before, read = ({*map(text_of, walk(one))} for one in (body_before, body))
    signature = new.child_by_field_name("parameters")
    for parameter in signature.named_children if signature else ():
        own = next((text_of(n) for n in walk(parameter) if n.type == "identifier"), "")
        if own in read_before - read - {"self", "cls"} and "locals()" not in read:
            text = f"{name} now ignores its argument {own}."
            yield Doubt(kind="ignored-argument", text=text, evidence=change.new.quote(new, " ", 1))

    for node in walk(body_before):
        condition = node.child_by_field_name("condition")
        for flag in _flags(condition) if condition and function_around(node) == name else ():
            own = _last(text_of(flag))
            uses = (one.new.text.count(own) - one.old.text.count(own) for one in subject.changes)
            if not _mentions(text_of(body), own) and sum(uses) < 0:
                text = f"{name} no longer tests {text_of(flag)}."
                yield Doubt(kind="deletion", text=text, evidence=change.old.quote(flag, "-"))


def _flags(condition: "Node") -> "Iterator[Node]":
    """Yield the attributes of `self` that a condition takes as true or false."""
    if re.fullmatch(r"(self|this)\.\w+", text_of(condition)):
        yield condition
    elif re.match("boolean|not_|parenthesized|unary", condition.type) or (
        field(condition, "operator") in ("&&", "||")
    ):
        for operand in condition.named_children:
            yield from _flags(operand)


def _added(change: Change) -> set[str]:
    return change.new.definitions.keys() - change.old.definitions.keys()


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
