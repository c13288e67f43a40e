"""A model's Markdown, of which only a safe part counts as markup.

Headings, lists, quotes, tables, code and `**bold**` are kept. HTML, links, images and all other
emphasis stay text, since `__init__`, `*args` and `x**2 + y**2` mean what they say.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mullover.core.text import printable

_BLOCKS = MarkdownIt("zero").enable(["heading", "list", "blockquote", "table", "fence", "code"])
_INLINE = re.compile(
    r"(?<!`)(?P<ticks>`{1,2})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
    r"|(?<![^\s(\"'])\*\*(?P<bold>[^\s*].{0,500}?)(?<![\s*(])\*\*(?![\w*(])"
)


class Span(NamedTuple):
    kind: Literal["text", "code", "bold"]
    text: str
    """Bold text may have spans of its own."""


def blocks(text: str) -> list[SyntaxTreeNode]:
    """Parse the blocks. The text of each is the `content` of a node of type `inline`."""
    return SyntaxTreeNode(_BLOCKS.parse(printable(text))).children


def spans(text: str) -> Iterator[Span]:
    end = 0
    for match in _INLINE.finditer(text):
        yield Span("text", text[end : match.start()])
        yield Span("code", match["code"]) if match["code"] else Span("bold", match["bold"])
        end = match.end()
    yield Span("text", text[end:])
