"""Removing what a CI system adds to a log that a user pastes."""

import re

from mullover.core.text import without_colour

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_UTC = rf"\d{{4}}-\d\d-\d\dT{_CLOCK}Z"
_JOB_AND_STEP = r"[^\t\n]{1,200}\t[^\t\n]{1,200}\t"  # from `gh run view --log`
_STREAM = r" \d\d[OE][+ ]"  # from GitLab
_STAMP = re.compile(
    rf"^(?:(?:{_JOB_AND_STEP})?\ufeff?{_UTC}(?:{_STREAM}| |$)"
    rf"|\[(?:{_UTC}|{_CLOCK})\](?: |$)|{_CLOCK}  )",
    re.MULTILINE,
)
_GITHUB_STAMP = re.compile(r":\d\d\.\d{7}Z ")
_FEWEST_STAMPS = 3
_MARKER = re.compile(
    r"^(?:##\[endgroup\]\n?|##\[\w+\]|section_(?:start|end):\d+:\S+\n?)", re.MULTILINE
)
_PASTED_COLOUR = re.compile(r"(?:\^\[|␛|\ufffd)\[[\d;]*[mK]")


def without_ci_noise(text: str) -> str:
    """Return the text without colours, and without a log's timestamps and section markers.

    A symptom may be about a time, so a line or two that begin with one are left alone.
    """
    plain = without_colour(text)
    if len(_STAMP.findall(plain)) >= _FEWEST_STAMPS or _GITHUB_STAMP.search(plain):
        plain = _MARKER.sub("", _PASTED_COLOUR.sub("", _STAMP.sub("", plain)))
    return plain.strip() or text
