"""Spelling and comparing values, without running any of the project's code."""

from __future__ import annotations

from collections import UserDict, deque
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import islice
from types import MemberDescriptorType
from typing import Any

_SCALARS = (type(None), bool, int, float, str, bytes, complex)
_REPRESENTED = (*_SCALARS, Decimal, Fraction, date, datetime, time, timedelta, range, slice)
_COLLECTIONS = (list, tuple, set, frozenset, deque)
_ITEMS = 50
_LONGEST = 2000  # characters; a secret can be masked only while it is whole


class OneShot:
    """An iterator over a list, which can be spelt."""

    def __init__(self, items: list[Any]) -> None:
        self.items, self.rest = items, iter(items)

    def __iter__(self) -> OneShot:
        return self

    def __next__(self) -> Any:
        return next(self.rest)


def literal(value: Any, depth: int = 4) -> str | None:
    """Return the code for a plain value, or None for any other."""
    kind = type(value)
    if kind is UserDict or kind is OneShot:
        inner = literal(value.data if kind is UserDict else value.items, depth)
        return inner and f"{'collections.UserDict' if kind is UserDict else 'iter'}({inner})"
    if any(kind is plain for plain in (dict, *_COLLECTIONS)):
        items = [*value, *value.values()] if kind is dict else value
        if not depth or len(value) > _ITEMS or not all(literal(one, depth - 1) for one in items):
            return None
    elif not any(kind is plain for plain in _REPRESENTED):
        return None
    with suppress(Exception):  # a huge integer, or a time zone of the project's
        text = repr(value)
        return text if len(text) <= _LONGEST else None
    return None


def structure(value: Any, depth: int, seen: set[int] | None = None) -> str:
    """Return a text that is equal for equal values, in any process."""
    kind, seen = type(value), set() if seen is None else seen
    name = getattr(kind, "__name__", "")
    base = next((base for base in _REPRESENTED if issubclass(kind, base)), None)
    if issubclass(kind, Enum):
        return f"{name}.{value._name_}"
    if base is kind:
        return hex(value) if kind is int else literal(value) or str(value)
    if not depth or id(value) in seen or len(seen) > 40 * _ITEMS or _is_code(kind):
        return name
    seen.add(id(value))

    def inner(item: object) -> str:
        return structure(item, depth - 1, seen)

    parts = [base.__repr__(value)] if base else []  # type: ignore[call-arg]
    if issubclass(kind, dict):
        parts += [f"{inner(k)}: {inner(v)}" for k, v in islice(dict.items(value), _ITEMS)]
    for collection in _COLLECTIONS:
        if issubclass(kind, collection):
            items = [inner(item) for item in islice(collection.__iter__(value), _ITEMS)]
            parts += sorted(items) if collection in (set, frozenset) else items
    parts += [f"{key}={inner(item)}" for key, item in attributes(value).items()]
    return f"{name}({', '.join(parts)})"


def attributes(value: object) -> dict[str, Any]:
    """Return what the object stores in its `__dict__` and slots. No property is evaluated."""
    found: dict[str, Any] = {}
    if _is_code(type(value)):
        return found
    with suppress(Exception):
        found.update(object.__getattribute__(value, "__dict__"))
    for base in type(value).__mro__:
        for name, member in vars(base).items() if "__slots__" in vars(base) else ():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):  # an empty slot
                    found[name] = member.__get__(value)
    return found


def _is_code(kind: type) -> bool:
    return issubclass(kind, type) or kind.__name__ in ("module", "function", "method")
