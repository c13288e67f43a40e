"""Finding definitions in any language from indentation, which nearly all code keeps true.

Unlike counting braces, it also suits Ruby, shell and code that does not parse, and one
misread line cannot spoil the rest of the file.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MODIFIERS = (
    r"(?:(?:export|default|declare|public|private|protected|internal|static|abstract|final|sealed"
    r"|open|data|partial|unsafe|async|override|local|pub(?:\(\w+\))?) +)*"
)
_CONTAINER = re.compile(
    _MODIFIERS + r"(?:class|interface|trait|object|module|defmodule|mod|namespace|extension|record"
    r"|impl(?:<.*?>)?(?: .* for)?) +(?:\w+(?:::|\.))*(\w+)(?![\w(]*\) *=>)"
)
_SUITE = re.compile(r"(?:\w+\.)?(?:describe|context|suite)\b[\w.]*[ (]")
_CASE = re.compile(r"(?:Deno\.|@)?(?:it|test|specify)\b[\w.]*(?:\(| \"\")")
_TITLE = re.compile(r"""(["'`])(.+?)\1""")
_RECEIVER = re.compile(r"func +\((?:\w+ +)?\*?(\w+)[^)]*\) *(\w+)")
_KEYWORD = re.compile(
    _MODIFIERS + r"(?:const +)?(?:defp?|function\*?|func|fn|fun|sub|proc) +(?:\w+[.:])*([\w$]+)"
)
_VALUE = re.compile(
    r"(?:#define +|var +|(?:\w+ +)*(?:struct|enum|union|type) +(?=\w+ *(?:$|[{=<]|struct|inter)))"
    r"(\w+)"
    r"|(?:[\w<>\[\],*&()]+ +\**)*?(?:\w+\.)*#?([\w$]+)[?!]?(?:\[\w*\])* *(?:=(?!=)|:(?!:))"
)
_CALLABLE = re.compile(r"([\w$~]+) *(?:<[^()]*>)? *\(")
_LAMBDA = re.compile(r"=>|\bfunction\b")
_METHOD = re.compile(r"(?:\)|=>) *\{$")
_GROUP = re.compile(
    r'(?:const|var) \($|;?[(!](?:function\b|\(\) *=>)|export default \{|extern "" \{'
)
_STATEMENT = re.compile(r"(?:if|for|while|switch|case|try|do|return|import|from|use|package)\b")
_IMPORT = re.compile(r"(?:import|from|use|using|package|require\w*|#include)\b")
_ANNOTATION = re.compile(r"@(?!test )\w|#\[|\[[A-Z].*\]$|template *<")
_CONTINUATION = re.compile(
    r"[)\]{}]|(?:end|fi|done|esac|else|elif|elsif|except|finally|rescue|ensure|then|do|where)\b"
    r"|(?:public|private|protected):"
)
_LONGEST_HEADER = 300
_DEEPEST = 10


class Span(NamedTuple):
    """An excerpt's place. Lines count from 1."""

    name: str
    first: int
    last: int
    body: int = 0
    docstring: tuple[int, int] | None = None


class _Line(NamedTuple):
    number: int
    indent: int
    code: str
    source: str


def spans_by_layout(lines: list[str], code: list[str]) -> Iterator[Span]:
    rows = [
        _Line(number, len(masked) - len(masked.lstrip()), masked.strip(), source)
        for number, (source, masked) in enumerate(zip(lines, code, strict=True), 1)
        if masked.strip()
    ]
    return _spans(rows, ())


def _spans(rows: list[_Line], scope: tuple[str, ...], depth: int = 0) -> Iterator[Span]:
    for block in _blocks(rows):
        start = _after_annotations(block)
        opened = _header_end(block, start)
        header = " ".join(row.code for row in block[start : opened + 1])[:_LONGEST_HEADER]
        inside = block[opened + 1 :]
        if not re.search(r"\w", header):
            continue
        name, kind = _classify(header, block[start : opened + 1], inside)
        path = (*scope, name) if name else ()
        first, last = block[0].number, block[-1].number
        if kind == "container" and inside and depth < _DEEPEST:
            yield Span(".".join(path), first, block[opened].number)
            closed = inside[-1].indent <= block[start].indent
            yield from _spans(inside[:-1] if closed else inside, path, depth + 1)
        elif kind == "function" and inside:
            yield Span(".".join(path), first, last, *_body(block[opened].number, inside))
        else:
            yield Span(".".join(path), first, last)


def _blocks(rows: list[_Line]) -> Iterator[list[_Line]]:
    """Each statement with all that is indented under it."""
    block: list[_Line] = []
    for row in rows:
        if block and not _continues(block, row):
            yield block
            block = []
        block.append(row)
    if block:
        yield block


def _continues(block: list[_Line], row: _Line) -> bool:
    head, previous = block[0], block[-1]
    if re.fullmatch(r"(?:public|private|protected):?", head.code):
        return False
    if row.indent > head.indent or _CONTINUATION.match(row.code):
        return True
    if _IMPORT.match(head.code):
        return bool(_IMPORT.match(row.code))
    if _ANNOTATION.match(head.code) and _after_annotations([*block, row]) == len(block):
        return True
    # C puts labels and directives at the margin of a body, and may give a type its own line.
    if re.match(r"#|\w+:$", row.code):
        return sum(line.code.count("{") - line.code.count("}") for line in block) > 0
    return previous is head and bool(
        re.fullmatch(r"[\w *]+", head.code) and re.match(r"\w+ ?\(.*[^;]$", row.code)
    )


def _after_annotations(block: list[_Line]) -> int:
    for at, row in enumerate(block):
        annotates = _ANNOTATION.match(row.code) and not row.code.endswith((";", "}", ") {"))
        if row.indent <= block[0].indent and not annotates and row.code[0] not in ")]}":
            return at
    return len(block) - 1


def _header_end(block: list[_Line], start: int) -> int:
    """The index of the line on which the body opens."""
    depth = 0
    for at in range(start, len(block)):
        code = block[at].code
        depth += code.count("(") - code.count(")")
        if code.endswith("{") and (depth <= 0 or not re.search(r"[(,:] *\{$", code)):
            return at
        following = block[at + 1] if at + 1 < len(block) else None
        if depth <= 0 and not (following and _in_header(following, block[start])):
            return at
    return start


def _in_header(row: _Line, head: _Line) -> bool:
    if row.indent > head.indent:
        return bool(re.match(r"(?:throws|extends|implements)\b", row.code))
    return bool(re.match(r"\{$|\w+ ?\(", row.code))


def _classify(header: str, rows: list[_Line], inside: list[_Line]) -> tuple[str, str]:
    """The name that a statement defines, if any, and whether it is a function or a container."""
    for pattern, kind in ((_SUITE, "container"), (_CASE, "function")):
        if pattern.match(header):
            title = _TITLE.search(rows[-1].source) or _TITLE.search(rows[0].source)
            return title[2] if title else "", kind
    if match := _RECEIVER.match(header):
        return f"{match[1]}.{match[2]}", "function"
    if match := _KEYWORD.match(header):
        return match[1], "function"
    if match := _CONTAINER.match(header):
        return match[1], "container"
    if _GROUP.match(header):
        return "", "container"
    if _STATEMENT.match(header):
        return "", "statement"
    if match := _VALUE.match(header.partition("(")[0]):
        name = match[1] or match[2]
        if _LAMBDA.search(header):
            return name, "function"
        has_methods = header.endswith("= {") and any(_METHOD.search(row.code) for row in inside)
        return name, "container" if has_methods else "statement"
    if (match := _CALLABLE.search(header)) and not _LAMBDA.search(header.partition(")")[0]):
        opens = header.endswith("{") if inside else header.endswith("}")
        if opens and header.count("(") == header.count(")"):
            return match[1], "function"
    return "", "statement"


def _body(opened: int, inside: list[_Line]) -> tuple[int, tuple[int, int] | None]:
    """Where a function's body begins, and the docstring before it, if there is one."""
    strings = next((at for at, row in enumerate(inside) if row.code != '""'), 0)
    if not strings:
        return opened + 1, None
    last = inside[strings - 1].number
    return last + 1, (inside[0].number, last)
