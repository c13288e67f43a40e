"""Reading the diff for what it takes away: definitions, guards and tests of a flag."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mullover.core.check import Doubt
from mullover.verification.audit.change import SourceChange
from mullover.verification.audit.subject import Subject
from mullover.verification.audit.syntax import (
    GUARDS,
    field,
    function_around,
    is_private,
    text_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node


def doubts(subject: Subject, change: SourceChange) -> Iterator[Doubt]:
    added = [node for other in subject.changes for node in other.added]
    lines = (line for other in subject.changes for line in other.added_lines)
    names = {name for line in lines for name in re.findall(r"\w+", line)}
    yield from _definitions(subject, change, names)
    if not any(node.type in GUARDS for node in added):
        yield from _guards(change)
    yield from _flags_no_longer_tested(change, names)


def _definitions(subject: Subject, change: SourceChange, added_names: set[str]) -> Iterator[Doubt]:
    gone = change.old.definitions.keys() - change.new.definitions.keys()
    is_generated = any(node.type == "decorator" for node in change.added)  # as by `@dataclass`
    for name, node in change.old.definitions.items():
        outer, _, own = name.rpartition(".")
        if name not in gone or outer in gone or outer in change.old.functions:
            continue
        is_moved = own in added_names or (is_generated and own.startswith("__"))
        is_unused = is_private(change.path, name) and not _mentions(change.new.text, own)
        if not (is_moved or is_unused or _mentions(subject.symptom, own)):
            text = (
                f"The patch deletes {name}, which other code may use. If that is meant, name it in "
                "the symptom."
            )
            yield Doubt(kind="deletion", text=text, evidence=change.old.quote(node, "-", 1))


def _guards(change: SourceChange) -> Iterator[Doubt]:
    """Find a `raise` or an assertion that is gone, with no call of a validator in its place."""
    calls = (node for node in change.added if node.type in ("call", "call_expression"))
    validated = {function_around(n) for n in calls if text_of(n.parent).rstrip(";") == text_of(n)}
    for node in change.removed:
        if node.type not in GUARDS or re.search(r"(?i)not ?implemented", text_of(node)):
            continue
        if (name := function_around(node)) in change.new.functions.keys() - validated:
            text = f"The patch deletes a guard of {name}, so what it refused now goes through."
            yield Doubt(kind="deletion", text=text, evidence=change.old.quote(node, "-"))


def _flags_no_longer_tested(change: SourceChange, added_names: set[str]) -> Iterator[Doubt]:
    for name, old, new in change.edited_functions:
        before, after = _flags(old), _flags(new)
        for flag, node in before.items() if len(after) < len(before) else ():
            own = flag.rpartition(".")[2]
            if own not in added_names and not _mentions(text_of(new), own):
                text = f"{name} no longer tests {flag}."
                yield Doubt(kind="deletion", text=text, evidence=change.old.quote(node, "-"))


def _flags(function: "Node") -> "dict[str, Node]":
    """Return the attributes of `self` that the function's conditions take as true or false."""

    def is_logical(node: "Node") -> bool:
        is_wrapper = re.match("boolean|not_|parenthesized|unary", node.type)
        return bool(is_wrapper) or field(node, "operator") in ("&&", "||")

    conditions = filter(None, (node.child_by_field_name("condition") for node in walk(function)))
    operands = (node for condition in conditions for node in walk(condition, is_logical))
    return {text_of(n): n for n in operands if re.fullmatch(r"(self|this)\.\w+", text_of(n))}


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
