"""The tags of thinking and of tool calls, and how text is kept from being read as one."""

import re
from collections.abc import Iterable
from itertools import groupby

from mullover.core.text import storable

THINK, END_THINK = "<think>", "</think>"
CALL, END_CALL = "<tool_call>", "</tool_call>"

_INSIDE_A_TAG = re.compile(r"(?<=<)(?=/?(?:think|tool_call|tool_response)>)")


class Markup(str):
    """Text of the template's or of ours, in which special tokens count."""

    __slots__ = ()


def pieces(parts: Iterable[str]) -> list[str]:
    """Return the stretches to tokenise, each by itself.

    Even with special tokens off, the server reads `<think>` as its token, so text is cut there.
    """
    found: list[str] = []
    for is_markup, run in groupby(filter(None, parts), key=lambda part: isinstance(part, Markup)):
        text = "".join(run)
        found += [Markup(text)] if is_markup else _INSIDE_A_TAG.split(storable(text))
    return found
