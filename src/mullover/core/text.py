"""Making untrusted text safe to store and print, and shortening it."""

import re
from collections.abc import Sequence

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def storable(text: str) -> str:
    """The text without lone surrogates, which neither UTF-8 nor SQLite can hold."""
    return _SURROGATE.sub("\ufffd", text)


def without_colour(text: str) -> str:
    """A program's output without its escape sequences and carriage returns."""
    return _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """The text with terminal control characters escaped."""
    text = storable(text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shorten(text: str, limit: int) -> str:
    """Cut the middle out to fit `limit` characters. Errors come last, so keep more of the end."""
    if len(text) <= limit:
        return text
    gap = "\n[...]\n"
    kept = limit - len(gap)
    if kept <= 0:
        return text[: max(limit, 0)]
    head = kept // 3
    return text[:head] + gap + text[head - kept :]


def headline(text: str, limit: int = 100) -> str:
    """The text on one line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def some_of(names: Sequence[str], most: int = 3) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
