"""A cheap look at whether a file still parses, so that a broken edit costs no check."""

import json
import tomllib
import warnings
from pathlib import PurePosixPath

_BRACKETED = frozenset(
    ".c .cc .cpp .cs .go .h .hpp .java .js .cjs .mjs .kt .rs .swift .ts .cts .mts".split()  # noqa: SIM905
)
_CLOSER = {"(": ")", "[": "]", "{": "}"}


def syntax_error(path: str, text: str) -> str | None:
    """What is wrong, or None if nothing is or we cannot tell."""
    suffix = PurePosixPath(path).suffix
    try:
        if suffix in (".py", ".pyi"):
            with warnings.catch_warnings(action="ignore"):
                compile(text, path, "exec", dont_inherit=True)
        elif suffix == ".json":
            json.loads(text)
        elif suffix == ".toml":
            tomllib.loads(text)
        elif suffix in _BRACKETED and not _balanced(path, text):
            return "its brackets do not match"
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


def _balanced(path: str, text: str) -> bool:
    from pygments.lexers import get_lexer_for_filename
    from pygments.token import Comment, Literal

    expected = []
    for kind, token in get_lexer_for_filename(path).get_tokens(text):
        if kind in Comment or kind in Literal:
            continue
        for character in token:
            if character in _CLOSER:
                expected.append(_CLOSER[character])
            elif character in ")]}" and (not expected or expected.pop() != character):
                return False
    return not expected
