"""Shares of work among models, written `3:2`."""

from typing import Annotated

from pydantic import BeforeValidator


def _parse(value: object) -> tuple[int, ...]:
    parts = value if isinstance(value, list | tuple) else str(value).split(":")
    if all(str(part).strip().isdecimal() for part in parts):
        shares = tuple(map(int, parts))
        if 0 < sum(shares) <= 1000:
            return shares
    raise ValueError("Give whole numbers such as 3:2, one for each model and not all zero")


Ratio = Annotated[tuple[int, ...], BeforeValidator(_parse)]
