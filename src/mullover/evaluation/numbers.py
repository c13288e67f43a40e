"""Numbers as spreadsheets write them, in any country."""

import re
from collections.abc import Collection
from decimal import Decimal

_GROUPING = " \u00a0\u202f'\u2019"
_NUMBER = re.compile(
    rf"(?P<sign>[-+\u2212]?)[$€£]? ?(?P<digits>[.,]?\d(?:[\d.,]|[{_GROUPING}](?=\d{{3}}))*)"
    r"(?P<exponent>[eE][-+]?\d{1,3})?\s?(?:[$€£]|(?P<percent>%))?"
)
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")


class Typed(str):
    """A number that a workbook stores as one, so that its decimal mark is not in doubt."""


def unwrapped(cell: str) -> str:
    """Strip the `'` or `="..."` that makes a spreadsheet keep a number as text."""
    inner = re.fullmatch(r"'([^']*)|=\"(.*)\"", cell)
    return inner[inner.lastindex or 0] if inner and _NUMBER.search(cell) else cell


def readings(cell: str) -> dict[str, str]:
    """Map each possible decimal mark to the cell's value under it. Empty for a non-number."""
    if isinstance(cell, Typed):
        return dict.fromkeys(".,", cell)
    if not (number := _NUMBER.fullmatch(cell)) or _IP_ADDRESS.fullmatch(cell):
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


def likely_mark(shown: Collection[str], separator: str) -> str | None:
    """Infer a table's decimal mark from those that its cells show. Return None if ambiguous."""
    if "," not in shown:
        # A spreadsheet separates by semicolons where it has decimal commas.
        return "." if shown or separator != ";" else None
    if "." in shown:
        return None if separator == ";" else "."
    return None if separator == "," else ","  # "1,2" may be a list, among points


def plain(cell: str, mark: str | None) -> str:
    """Normalise a number, and return other cells as they are. Raise `ValueError` if ambiguous."""
    found = readings(cell)
    if len(set(found.values())) > 1 and not mark:
        either = " or ".join(found.values())
        raise ValueError(f"the answer {cell} could be {either}. Give --decimal-mark . or ,")
    if mark == ".":
        return found.get(".", cell)  # beside decimal points, "1,2" is a list
    return found.get(",") or found.get(".", cell)
