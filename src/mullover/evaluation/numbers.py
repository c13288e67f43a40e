"""Numbers as spreadsheets write them, in any country."""

import re
from decimal import Decimal

_GROUPING = " \u00a0\u202f'\u2019"
_NUMBER = re.compile(
    rf"(?P<sign>[-+\u2212]?)[$€£]? ?(?P<digits>[.,]?\d(?:[\d.,]|[{_GROUPING}](?=\d{{3}}))*)"
    r"(?P<exponent>[eE][-+]?\d{1,3})?\s?(?:[$€£]|(?P<percent>%))?"
)


def unwrapped(cell: str) -> str:
    """Without what makes a spreadsheet keep a number as text."""
    inner = re.fullmatch(r"'([^']*)|=\"(.*)\"", cell)
    return inner[inner.lastindex or 0] if inner and _NUMBER.search(cell) else cell


def readings(cell: str) -> dict[str, str]:
    """By decimal mark, what the cell says under it. Empty if it is no number."""
    if not (number := _NUMBER.fullmatch(cell)):
        return {}
    found = {}
    for mark, other in (".,", ",."):
        gap = f"[{other}{_GROUPING}]"
        whole = rf"\d*|[1-9]\d{{0,2}}(?:{gap}\d{{3}})+"
        if re.fullmatch(rf"(?:{whole})(?:[{mark}]\d+)?", number["digits"]):
            text = re.sub(gap, "", number["digits"]).replace(mark, ".")
            if number["exponent"]:
                text = f"{Decimal(text + number['exponent']):f}"
            found[mark] = "-" * (number["sign"] not in "+") + text + (number["percent"] or "")
    return found
