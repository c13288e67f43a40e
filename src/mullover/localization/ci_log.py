"""Removing what a CI system adds to a log that a user pastes."""

import re

from mullover.core.text import without_colour

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_UTC = rf"\d{{4}}-\d\d-\d\dT{_CLOCK}Z"
_JOB_AND_STEP = r"[^\t\n]{1,200}\t[^\t\n]{1,200}\t"  # from `gh run view --log`
# GitHub and Azure write seven decimals, and GitLab adds a stream. No application's log does that.
_CI_STAMP = re.compile(
    rf"^(?:{_JOB_AND_STEP})?\ufeff?{_UTC}(?:(?<=\.\d{{7}}Z)(?: |$)| \d\d[OE][+ ])", re.MULTILINE
)
# As Jenkins and TeamCity write them.
_OTHER_STAMP = re.compile(rf"^(?:\[(?:{_UTC}|{_CLOCK})\](?: |$)|{_CLOCK}  )", re.MULTILINE)
_FEWEST_STAMPS = 5
_MARKER = re.compile(
    r"^(?:##\[endgroup\]\n?|##\[\w+\]|section_(?:start|end):\d+:\S+\n?)", re.MULTILINE
)
_PASTED_COLOUR = re.compile(r"(?:\^\[|␛|\ufffd)\[[\d;]*[mK]")


def without_ci_noise(text: str) -> str:
    """Return the text without colours, and without a log's timestamps and section markers.

    A symptom may be about times, so a few lines that merely begin with one are left alone.
    """
    plain = without_colour(text)
    is_stamped = len(_OTHER_STAMP.findall(plain)) >= _FEWEST_STAMPS
    if stamp := _CI_STAMP if _CI_STAMP.search(plain) else _OTHER_STAMP if is_stamped else None:
        plain = _MARKER.sub("", _PASTED_COLOUR.sub("", stamp.sub("", plain)))
    return plain.strip() or text
