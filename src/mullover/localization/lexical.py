"""Masking comments and strings, and splitting names into words, in any language."""

import re
from functools import cache, lru_cache
from pathlib import PurePosixPath

from mullover.core.excerpt import Excerpt

PYTHON = (".py", ".pyi", ".pyw")
_HASH = {*PYTHON, "", ".sh", ".bash", ".zsh", ".rb", ".pl", ".pm", ".r", ".ex", ".exs", ".jl"}
_HASH |= {".pyx", ".nim", ".cr", ".ps1", ".mk", ".cmake", ".toml", ".yaml", ".yml", ".ini", ".cfg"}
_DASHES = {".lua", ".sql", ".hs", ".elm"}

_QUOTED = r'"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"'
_SINGLE = r"'''[\s\S]*?'''|'(?:\\.|[^'\\\n])*'"
_CHARACTER = r"'(?:\\.|[^'\\\n])'"
_TEMPLATE = r"`(?:\\.|[^`\\])*`"
_PATTERN = r"(?:(?<=[(=,:!])|(?<=[(=,:+&|?] )|(?<=return ))/(?![/* ])(?:\\.|[^/\\\n])+/"
_SLASHES = r"//.*|/\*[\s\S]*?\*/"

# Deeper than any code, so that the later lines of a string never seem to begin a statement.
_INSIDE_STRING = "\n" + " " * 200 + '""'

_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|er|e|(?<!s)s)$")
_STOP_WORD = re.compile(
    "the|and|for|are|not|but|with|that|this|when|from|has|was|should|does|its|some|"
    "instead|although|though|only|also|any|which|into|than|even|runs?|"
    "fail|fails|failed|failing|wrong|bug|fix|broken|"
    "self|def|return|assert|expect|tests?|error|none|true|false|const|function|pytest"
)


def mask(path: str, text: str) -> list[str]:
    """Return the text's lines, with comments removed and strings emptied."""

    def blank(match: re.Match[str]) -> str:
        breaks = match[0].count("\n")
        return "\n" * breaks if match["comment"] else '""' + _INSIDE_STRING * breaks

    return _comments_and_strings(PurePosixPath(path).suffix.lower()).sub(blank, text).split("\n")


def blanked(path: str, text: str) -> str:
    """Replace comments with spaces and strings with quotes, keeping every column."""

    def blank(match: re.Match[str]) -> str:
        return re.sub(".", " " if match["comment"] else '"', match[0])

    return _comments_and_strings(PurePosixPath(path).suffix.lower()).sub(blank, text)


@cache
def _comments_and_strings(suffix: str) -> re.Pattern[str]:
    if suffix in _HASH:
        comment, strings = r"(?<![$\{])#.*", [_SINGLE]
    elif suffix in _DASHES:
        comment, strings = "--.*", [_SINGLE]
    elif suffix == ".rs":  # where a lone quote marks a lifetime
        comment, strings = _SLASHES, [_CHARACTER]
    else:
        comment, strings = _SLASHES, [_SINGLE, _TEMPLATE, _PATTERN]
    return re.compile("|".join([f"(?P<comment>{comment})", _QUOTED, *strings]))


def code_lines(excerpt: Excerpt) -> dict[int, str]:
    """Return the masked lines of code, by number. For a function, only those of its body."""
    first, last = excerpt.docstring or (0, 0)
    return {
        number: line.strip()
        for number, line in enumerate(mask(excerpt.path, excerpt.text), excerpt.start)
        if number >= excerpt.body
        and not first <= number <= last
        and re.search(r'[\w"]', line)
        and line.strip() not in ("end", "fi", "done", "esac")
    }


def identifiers(text: str) -> list[str]:
    """Return the distinct identifiers, in order of first use."""
    return list(dict.fromkeys(_IDENTIFIER.findall(text)))


def words(text: str) -> set[str]:
    """Return word stems, so that 'rounded totals' matches `round_total` and `roundTotal`."""
    return set(filter(None, map(_stem, set(_WORD.findall(text)))))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = word.lower()
    return "" if len(word) < 3 or _STOP_WORD.fullmatch(word) else _ENDING.sub("", word)
