"""The think tool: it looks at how a note is framed, and calls no model."""

import re

from mullover.core.frozen import Frozen
from mullover.tools.tool import Observation

_PARTS = {"what": "무엇", "how": "어떻게", "why": "왜", "where": "어디"}
_HINTS = {
    "what": "Say what the problem is.",
    "how": "Say how you will go about it.",
    "why": "Say why that should work.",
    "where": "Name the next action.",
}
_NAME = "|".join(f"(?P<{part}>{part}|{korean})" for part, korean in _PARTS.items())
_LABEL = rf"(?:{_NAME})(?: ?\([^()\n]{{0,40}}\))?"
# A word is a heading if it opens a line or a sentence, and markup or a line end sets it off.
_HEADING = re.compile(
    rf"(?:^[^\w\n]{{0,12}}(?:\d[.)] [^\w\n]{{0,6}})?|(?<=[.;!?|] )[*_]{{0,2}}|\*\*|__)"
    rf"_{{0,2}}{_LABEL}"
    rf"(?:\??[*_]{{0,2}} ?:|\??(?:\*\*|__)|[ \t]+[-\u2013\u2014] |\??[ \t#*\r]*$)",
    re.I | re.M,
)
_STEP = re.compile(
    r"^[ \t]*(?:\d+[.)]|[-*]) |\b(?:then|after that|unless|trade-?off)\b", re.I | re.M
)
_LONG_NOTE = 80  # words


class Framing(Frozen):
    has_what: bool
    has_how: bool
    has_why: bool
    has_where: bool
    completeness: float
    uses_framework: bool
    is_complex: bool
    missing: tuple[str, ...]
    hint: str


def examine(note: str) -> Framing:
    headings = list(_HEADING.finditer(note))
    ends = [heading.start() for heading in headings[1:]] + [len(note)]
    filled = {
        heading.lastgroup
        for heading, end in zip(headings, ends, strict=False)
        if re.search(r"[^\W_]", note[heading.end() : end])
    }
    missing = tuple(part for part in _PARTS if part not in filled)
    return Framing(
        **{f"has_{part}": part in filled for part in _PARTS},
        completeness=len(filled) / len(_PARTS),
        uses_framework=len(filled) > 1,
        is_complex=len(note.split()) > _LONG_NOTE or len(_STEP.findall(note)) > 2,
        missing=missing,
        hint=_HINTS[missing[0]] if missing else "Go ahead with the next action.",
    )


def think(thoughts: str) -> Observation:
    """Note your reasoning under What (the problem), How (the approach), Why (the grounds) and
    Where (the next action). It changes nothing, and says what is missing.
    A plan: "What: add paging. How: a cursor. Why: offsets skip rows. Where: read list_users."
    A simple fix: "What: a misspelt key. Where: edit settings.py."
    An investigation: "What: slow start. How: time the imports. Why: unknown. Where: profile it."
    """
    framing = examine(thoughts)
    return Observation(
        text=framing.model_dump_json(), data={"think": framing.model_dump(mode="json")}
    )
