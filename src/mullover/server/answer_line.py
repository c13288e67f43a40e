"""The closing "Answer:" line, which techniques ask for and a chat's reader has no use for."""

import re

_LINE = re.compile(r"(?:#+ )?[*_]{0,2}(?:final )?answer[*_]{0,2}:(?:\*\*|__)?(?P<value>.+)", re.I)
_ASKED_FOR = re.compile(r"\banswer[*_]{0,2}:", re.I)
# These turn up in any text, so only its first word states one.
_COMMON_WORD = re.compile(r"yes|no|true|false|[a-z]")
_DECORATION = re.compile(r"[*`$\"]|\\[()\[\]]|(?<=\d),(?=\d{3})")


def without_answer_line(text: str, asked: str) -> str:
    """Drop the line if it repeats the reply, and its label if it is the whole reply.

    It stays where only it gives the result, and where the client's words, `asked`, have the label.
    """
    body, _, last = text.rstrip().rpartition("\n")
    line = _LINE.fullmatch(last.strip())
    if not line or _ASKED_FOR.search(asked) or body.count("```") % 2:
        return text
    value = line["value"].strip()
    if not body.strip():
        return (value.removesuffix("**") if value.count("**") % 2 else value) or text
    return body.rstrip() if _states(_plain(body), _plain(value), _plain(asked)) else text


def _states(body: str, value: str, asked: str) -> bool:
    """Whether the body opens or closes with the value. In between, it may be one of many."""
    if _COMMON_WORD.fullmatch(value):
        return bool(re.match(rf"{value}[,.:!)]", body))
    lines = [line for line in body.splitlines() if re.search(r"\w", line)]
    mention = re.compile(rf"(?<![\w./-]){re.escape(value)}(?!\w|[./]\d)")
    opening = [] if mention.search(asked) else lines[:1]  # It may only restate the question.
    return any(map(mention.search, (*opening, *lines[-2:])))


def _plain(text: str) -> str:
    return _DECORATION.sub("", text).strip().removesuffix(".").casefold()
