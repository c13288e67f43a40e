"""Splitting an answer into headings, code blocks and plain text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_STRUCTURE = re.compile(
    r"^#{1,6} +(?P<heading>.+)$|^(?P<fence>`{3,})\w*\n(?P<code>(?s:.*?))(?:^(?P=fence)$|\Z)",
    re.M,
)


class Block(NamedTuple):
    kind: Literal["heading", "code", "words"]
    text: str


def blocks(text: str) -> Iterator[Block]:
    end = 0
    for match in _STRUCTURE.finditer(text):
        yield from _words(text[end : match.start()])
        heading, code = match.group("heading", "code")
        yield Block("heading", heading) if heading else Block("code", code.rstrip())
        end = match.end()
    yield from _words(text[end:])


def _words(text: str) -> Iterator[Block]:
    if text.strip():
        yield Block("words", text.strip("\n"))
