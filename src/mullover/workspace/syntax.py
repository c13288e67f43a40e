"""Detecting an edit that breaks the syntax or changes only comments, so that it costs no check."""

import json
import re
import tomllib
from contextlib import suppress

from mullover.core.parsing import compile_python, parse_python, syntax_tree

_PYTHON = (".py", ".pyi")
# Valid in a recent Python, yet unknown to tree-sitter: lazy imports, defaults for type
# parameters, and unpacking in a dict comprehension.
_NEWEST_PYTHON = re.compile(r"\blazy (import|from) |\b(def|class|type) \w+\[|\{\s*\*\*.*\bfor\b")
_DIRECTIVE = re.compile(r"^[ \t]*# *(if|define|include)", re.MULTILINE)
# In these a bracket may stand alone, as in a `case` pattern or a word list.
_UNPAIRED = (".sh", ".bash", ".rb")
# Not the other kinds of comment token, which are a preprocessor's lines.
_COMMENTS = {"Token.Comment", "Token.Comment.Single", "Token.Comment.Multiline"}


def syntax_error(path: str, old: str, new: str) -> str | None:
    """Return the error that an edit introduces, or None unless it is certain.

    Any parser may be behind the project's language, so its rejection alone is not enough.
    """
    error = _parse_error(path, new)
    if not error or (old and _parse_error(path, old)):  # The file may be in another dialect.
        return None
    if path.endswith(_PYTHON):
        return None if _may_be_newer_python(path, new, error) else str(error)
    if path.endswith((".json", ".toml")):
        return str(error)
    # No new syntax leaves a bracket unmatched, though a macro can.
    if path.endswith(_UNPAIRED) or _DIRECTIVE.search(new):
        return None
    # After an error the parser may misread a string, so the raw text must show the change too.
    is_unmatched = any(_unclosed(_punctuation(path, new))) and _unclosed(new) != _unclosed(old)
    return "its brackets do not match" if is_unmatched else None


def _parse_error(path: str, text: str) -> Exception | None:
    try:
        if path.endswith(_PYTHON):
            compile_python(text, path)
        elif path.endswith(".json"):
            json.loads(text)
        elif path.endswith(".toml"):
            tomllib.loads(text)
        elif (root := syntax_tree(path, text)) and root.has_error:
            return SyntaxError()
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error
    return None


def _may_be_newer_python(path: str, text: str, error: Exception) -> bool:
    # Bad indentation, or an error found after parsing, is wrong in every version.
    if isinstance(error, IndentationError) or parse_python(text):
        return False
    root = syntax_tree(path, text)
    return not (root and root.has_error) or bool(_NEWEST_PYTHON.search(text))


def _punctuation(path: str, text: str) -> str:
    """Return the keywords and symbols, without names, strings, comments and patterns."""
    nodes = [root] if (root := syntax_tree(path, text)) else []
    for node in nodes:
        nodes += node.children
    return "".join(node.type for node in nodes if not (node.is_named or node.is_missing))


def _unclosed(text: str) -> list[int]:
    return [text.count(pair[0]) - text.count(pair[1]) for pair in ("()", "[]", "{}")]


def without_comments(path: str, text: str) -> list[str]:
    """Return the lines of code, for telling a real change from a new comment."""
    from pygments.lexers import get_lexer_for_filename
    from pygments.util import ClassNotFound

    with suppress(ClassNotFound):
        tokens = get_lexer_for_filename(path).get_tokens_unprocessed(f"{text}\n")
        text = "".join("\n" if str(kind) in _COMMENTS else token for _, kind, token in tokens)
    return [line.rstrip() for line in text.split("\n") if line.strip()]
