"""Finding literal text in a file's bytes, as `git grep -F` does."""

import re
from collections.abc import Iterator, Sequence

_WORD_CHARACTER = re.compile(rb"\w")


def holds(content: bytes, needles: Sequence[bytes], *, whole_words: bool) -> bool:
    return any(True for needle in needles for _ in _places(content, needle, whole_words))


def matching_lines(
    content: bytes, needles: Sequence[bytes], *, whole_words: bool
) -> Iterator[tuple[int, bytes]]:
    """Yield the number and text of each line that holds any of the needles."""
    places = (at for needle in needles for at in _places(content, needle, whole_words))
    number, counted = 1, 0
    for start in sorted({content.rfind(b"\n", 0, at) + 1 for at in places}):
        number, counted = number + content.count(b"\n", counted, start), start
        yield number, content[start : _line_end(content, start)]


def _places(content: bytes, needle: bytes, whole_words: bool) -> Iterator[int]:
    """Yield the needle's first place in each line."""
    start = 0
    while (at := content.find(needle, start)) >= 0:
        end = at + len(needle)
        if whole_words and _WORD_CHARACTER.search(content[at - 1 : at] + content[end : end + 1]):
            start = at + 1
        else:
            yield at
            start = _line_end(content, at) + 1


def _line_end(content: bytes, at: int) -> int:
    return end if (end := content.find(b"\n", at)) >= 0 else len(content)
