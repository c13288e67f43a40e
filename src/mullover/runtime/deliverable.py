"""Taking from a reply, letter for letter, the part that a program is to read."""

import json
import re

from mullover.runtime.replies import code_blocks

_LABEL = re.compile(r"^(?:#+ )?(\*\*)?(?:Final [Aa]|A)nswer(?(1)(?::\*\*|\*\*:)|:)", re.M)
_BOLD_LINE = re.compile(r"^\*\*((?:Final [Aa]|A)nswer: .+)\*\*$", re.M)
_CODE = re.compile(r"(```+)[^\n`]*\n((?:(?!^\1).)*)\n\1|`([^`\n]+)`", re.S | re.M)


def deliverable(reply: str) -> str:
    """Return the answer without the reasoning before it, and without a code fence around it."""
    _, opened, rest = reply.rpartition("<answer>")
    text = rest.partition("</answer>")[0].strip() if opened else _labelled(reply.strip())
    code = _CODE.fullmatch(text)
    return (code[2] or code[3] or text) if code else text


def json_in(reply: str) -> str | None:
    """Return the JSON that the reply is, or ends in. A fragment of broken JSON is none."""
    text = deliverable(reply)
    start = re.search(r"[{\[]", text)
    candidates = [text, *code_blocks(text)[-1:], *([text[start.start() :]] if start else [])]
    return next((candidate.strip() for candidate in candidates if _is_json(candidate)), None)


def _labelled(text: str) -> str:
    """Return what follows "Answer:". Several such labels are part of the answer, as in a quiz."""
    plain = _BOLD_LINE.sub(r"\1", text)
    labels = [m for m in _LABEL.finditer(plain) if plain.count("```", 0, m.start()) % 2 == 0]
    if len(labels) == 1 or (labels and labels[0].start() == 0):
        return plain[labels[0].end() :].strip() or text
    return text


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
