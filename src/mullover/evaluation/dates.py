"""Dates as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import date, datetime

_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d %Y", "%b %d %Y"),
)


def readings(text: str) -> set[date]:
    """Return the dates that a text may stand for: two for 05/03/2024, and none for a non-date."""
    found: set[date] = set()
    if re.search(r"\d{4}", text):
        text = re.sub(r"(?<=\d)(?:st|nd|rd|th)(?: of)?|,|(?<=[a-z])\.|\.$", "", text)
        for form in _FORMATS:
            with suppress(ValueError):
                found.add(datetime.strptime(text, form).date())
    return found
