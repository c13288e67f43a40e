"""Finding definitions beyond Python's `ast`: with a tree-sitter grammar, or else by indentation."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from mullover.core.parsing import syntax_tree
from mullover.localization.lexical import PYTHON

if TYPE_CHECKING:
    from tree_sitter import Node

# These match the types of nodes, which the grammars name much alike.
_FUNCTION = re.compile(r"function|method|constructor|func_|init_declaration|do_block")
_CONTAINER = re.compile(r"class|interface|trait|object|record|namespace|impl_|mod_|module|linkage")
_TRANSPARENT = re.compile(r"ERROR|preproc_(if|el)|^(const|var)_declaration|var_spec_list")

# These match a statement's first line, with its strings emptied.
_TEST = re.compile(
    r"(?:\w+\.|@)?(?:(?P<suite>describe|context|suite)|it|test|specify)\b[\w.]*(?:\(| \"\"| [A-Z])"
)
_GROUP = re.compile(r';?[(!](?:function\b|\(\) *=>)|export default \{|extern ""|namespace\b')
_IMPORT = re.compile(r"(?:import|from|use|using|package|require\w*|#include)\b")
_ANNOTATION = re.compile(r"@(?!test )\w|#\[")
_CONTINUATION = re.compile(r"[)\]{}]|(?:end|fi|done|esac|else|elif|except|finally|where)\b")
_DEFINITION = re.compile(
    r"(?:\w+ )*?(?:(?P<container>class|trait|object|module|defmodule)|defp?|function|func|fn|sub"
    r"|proc) +(?:\w+[.:]+)*(?P<name>\w+)|(?!(?:if|for|while|switch)\b)"
    r"[^=(]*?(?P<callable>\w+)(?: ?\(| *[=:].*(?:=>|function)).*\{$"
)
_VALUE = re.compile(
    r"(?:# *define +|var +"
    r"|(?:[\w()]+ +)*(?:struct|enum|union|type) +(?=\w+ *(?:$|[{=<]|struct|inter)))(\w+)"
    r"|(?:[\w<>\[\],*&]+ +\**)*?(?:\w+\.)*#?([\w$]+)[?!]?(?:\[\w*\])* *(?:=(?!=)|:(?!:))"
)
_CODE = re.compile(r"\s*(?!# *(?:if|el|endif))\S")  # not C's conditionals, at the margin
_TITLE = re.compile(r"""(["'`])(.+?)\1""")
_LONGEST_HEADER = 300
_DEEPEST = 10

_Kind = Literal["function", "container", None]


class Span(NamedTuple):
    """The lines of a definition, counted from 1. The fields are those of `Excerpt`."""

    name: str
    first: int
    last: int
    body: int = 0
    docstring: tuple[int, int] | None = None


class _Statement(NamedTuple):
    first: int
    last: int
    kind: _Kind = None
    name: str = ""
    header_end: int = 0
    members: Iterator["_Statement"] = iter(())


def statement_spans(path: str, text: str, code: list[str]) -> list[Span]:
    """Return the outer statements and the members of classes. `code` is the text, masked."""
    root = syntax_tree(path, text)
    readings = [_by_grammar(root)] if root else []
    if not root or root.has_error:  # The grammar may have recovered, or have lost whole functions.
        numbers = [number for number, line in enumerate(code, 1) if _CODE.match(line)]
        readings.insert(0 if path.endswith(PYTHON) else 1, _by_indentation(code, numbers))
    outlines = [list(_spans(reading, (), text.split("\n"), code)) for reading in readings]
    return max(outlines, key=lambda spans: sum(bool(span.body) for span in spans))


def _spans(
    statements: Iterator[_Statement],
    scope: tuple[str, ...],
    lines: list[str],
    code: list[str],
    depth: int = 0,
) -> Iterator[Span]:
    start = 0  # of the annotations or imports that the next statement continues
    for (first, last, kind, name, header_end, members), following in pairwise(
        [*statements, _Statement(0, 0)]
    ):
        header, start = code[first - 1].strip()[:_LONGEST_HEADER], start or first
        is_annotation = _ANNOTATION.match(header) and not code[last - 1].endswith((";", "}"))
        is_import = _IMPORT.match(header) and _IMPORT.match(code[following.first - 1].strip())
        if following.first and not kind and (is_annotation or is_import):
            continue
        if not name and (test := _TEST.match(header)):
            title = _TITLE.search(" ".join(lines[first - 1 : header_end or first]))
            name, kind = title[2] if title else "", "container" if test["suite"] else "function"
        elif _GROUP.match(header):
            kind = "container"
        elif not name and (value := _VALUE.match(header)):
            name = value[1] or value[2]
        elif not name:
            kind = None
        path = (*scope, name) if name else ()
        if kind == "container" and 0 < header_end < last and depth < _DEEPEST:
            yield Span(".".join(path), start, header_end)
            yield from _spans(members, path, lines, code, depth + 1)
        elif kind == "function" and 0 < header_end < last:
            after = range(header_end + 1, last + 1)
            body = next((n for n in after if code[n - 1].strip() != '""'), after.start)
            docstring = (after.start, body - 1) if body > after.start else None
            yield Span(".".join(path), start, last, body, docstring)
        elif re.search(r"\w", header):
            yield Span(".".join(path), start, last)
        start = 0


def _by_grammar(block: "Node") -> Iterator[_Statement]:
    pending = block.named_children[::-1]
    while pending:
        node = pending.pop()
        if _TRANSPARENT.search(node.type):
            pending += node.named_children[::-1]
        elif "comment" not in node.type:
            yield _statement(node)


def _statement(node: "Node") -> _Statement:
    """Look for a definition down the longest children, as in `export const f = () => {...}`."""
    first, last = _lines(node)
    while node.named_children and node.type not in ("if_statement", "for_statement"):
        is_function = _FUNCTION.search(node.type)
        if (is_function or _CONTAINER.search(node.type)) and (body := _body(node)):
            opening = body.children[0] if body.children else body
            if opening.type != "{":
                before = (n for n in node.children if n.end_byte <= body.start_byte)
                opening = [body, *(n for n in before if "comment" not in n.type)][-1]
            kind: _Kind = "function" if is_function else "container"
            return _Statement(first, last, kind, _name(node), _lines(opening)[1], _by_grammar(body))
        node = max(reversed(node.named_children), key=lambda c: c.end_point[0] - c.start_point[0])
    return _Statement(first, last)


def _body(node: "Node") -> "Node | None":
    if node.type == "object":  # in JavaScript. One that holds only data stays whole.
        values = (child.child_by_field_name("value") or child for child in node.named_children)
        return node if any(_FUNCTION.search(value.type) for value in values) else None
    unlabelled = (child for child in node.children if child.type.endswith("_body"))  # in Kotlin
    return node.child_by_field_name("body") or next(unlabelled, None)


def _name(node: "Node") -> str:
    """Return the name that a node defines. A Go method is qualified by its receiver's type."""
    field = node.child_by_field_name
    parts = filter(None, [field("receiver"), field("name") or field("declarator") or field("type")])
    texts = (re.split(r"[(<\[]", (part.text or b"").decode().lstrip("("))[0] for part in parts)
    return ".".join(word for text in texts for word in re.findall(r"[\w$]+", text)[-1:])


def _lines(node: "Node") -> tuple[int, int]:
    (first, _), (last, column) = node.start_point, node.end_point
    return first + 1, max(first + 1, last + bool(column))


def _by_indentation(code: list[str], numbers: Sequence[int]) -> Iterator[_Statement]:
    """Yield each line with all that is indented under it."""

    def indent(number: int) -> int:
        return len(code[number - 1]) - len(code[number - 1].lstrip())

    blocks: list[list[int]] = []
    for number in numbers:
        is_closer = _CONTINUATION.match(code[number - 1].lstrip())
        if blocks and (is_closer or indent(number) > indent(blocks[-1][0])):
            blocks[-1].append(number)
        else:
            blocks.append([number])
    for block in blocks:
        first, last = block[0], block[-1]
        depths = accumulate(code[n - 1].count("(") - code[n - 1].count(")") for n in block)
        header_end = next((n for n, depth in zip(block, depths, strict=True) if depth <= 0), first)
        if header_end < last and code[header_end].strip() == "{":
            header_end += 1
        found = _DEFINITION.match(" ".join(code[first - 1 : header_end]).strip()[:_LONGEST_HEADER])
        inside = [n for n in block if n > header_end and indent(n) > indent(first)]
        kind: _Kind = ("container" if found["container"] else "function") if found else None
        name = found["name"] or found["callable"] if found else ""
        yield _Statement(first, last, kind, name, header_end, _by_indentation(code, inside))
