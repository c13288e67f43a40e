"""A cheap look at whether a file still parses, so that a broken edit costs no check."""

import json
import tomllib
from contextlib import suppress
from pathlib import PurePosixPath

from mullover.core.parsing import compile_python

_BRACKETED = frozenset(
    ".c .cc .cpp .cs .go .h .hpp .java .js .cjs .mjs .kt .rs .swift .ts .cts .mts".split()  # noqa: SIM905
)
# Not the other kinds of comment, which are a preprocessor's lines.
_REMARKS = {"Token.Comment", "Token.Comment.Single", "Token.Comment.Multiline"}
_CLOSER = {"(": ")", "[": "]", "{": "}"}


def syntax_error(path: str, text: str) -> str | None:
    """What is wrong, or None if nothing is or we cannot tell."""
    suffix = PurePosixPath(path).suffix
    try:
        if suffix in (".py", ".pyi"):
            compile_python(text, path)
        elif suffix == ".json":
            json.loads(text)
        elif suffix == ".toml":
            tomllib.loads(text)
        elif suffix in _BRACKETED and not _balanced(path, text):
            return "its brackets do not match"
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


def without_comments(path: str, text: str) -> list[str]:
    """The lines that do something, for telling a real change from a new remark."""
    from pygments.lexers import get_lexer_for_filename
    from pygments.util import ClassNotFound

    with suppress(ClassNotFound):
        tokens = get_lexer_for_filename(path).get_tokens_unprocessed(f"{text}\n")
        text = "".join("\n" if str(kind) in _REMARKS else token for _, kind, token in tokens)
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _balanced(path: str, text: str) -> bool:
    from pygments.lexers import get_lexer_for_filename

    expected = []
    for _, kind, token in get_lexer_for_filename(path).get_tokens_unprocessed(text):
        if str(kind).startswith(("Token.Comment", "Token.Literal")):
            continue
        for character in token:
            if character in _CLOSER:
                expected.append(_CLOSER[character])
            elif character in ")]}" and (not expected or expected.pop() != character):
                return False
    return not expected
