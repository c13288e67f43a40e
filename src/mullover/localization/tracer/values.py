"""Describing values without running any of the project's code.

A `__repr__` may be slow, raise, or change what the test does next, so only those of the standard
library's plain values are called. Any other object is shown by its class and stored attributes.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from inspect import CO_VARARGS, CO_VARKEYWORDS
from itertools import islice
from pathlib import PosixPath, PurePosixPath
from types import (
    BuiltinFunctionType,
    FrameType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, Iterable, Sequence  # noqa: UP035

_ITEMS = 4
_ATTRIBUTES = 3
_LONGEST_TEXT = 1_000
"""Far more than is shown: a secret can be masked only while it is whole."""
_LONGEST_INTEGER = 256  # bits

_SCALARS: tuple[Any, ...] = (type(None), bool, float, complex, Decimal, timedelta, timezone, range)
_EXACT = (Fraction, PosixPath, PurePosixPath)
_BRACKETS = ((list, "[", "]"), (tuple, "(", ")"), (set, "{", "}"), (frozenset, "{", "}"))
_CLOCK = ("hour", "minute", "second")
_DAY = ("year", "month", "day")
_MOMENTS = ((datetime, _DAY + _CLOCK), (date, _DAY), (time, _CLOCK))

# Through `type`'s own descriptors, since a metaclass may override each of these.
_name_of, _bases_of, _members_of = (
    type.__dict__[name].__get__ for name in ("__name__", "__mro__", "__dict__")
)


def arguments(frame: FrameType) -> list[tuple[str, str]]:
    """Describe a new frame's arguments. Objects show the attributes that the function names."""
    code = frame.f_code
    stars = bool(code.co_flags & CO_VARARGS) + bool(code.co_flags & CO_VARKEYWORDS)
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]
    values = frame.f_locals
    return [(name, describe(values[name], code.co_names)) for name in names if name in values]


def describe(value: object, wanted: Sequence[str] = ()) -> str:
    try:
        return _describe(value, wanted, 2)
    except Exception:  # such as another thread changing it, or a stack that is nearly full
        return "?"


def _describe(value: Any, wanted: Sequence[str], depth: int) -> str:
    kind = type(value)
    plain = _plain(value, kind)
    if plain is not None:
        return plain
    name: str = _name_of(kind)
    if issubclass(kind, dict):
        pairs = (
            f"{_describe(key, (), depth - 1)}: {_describe(item, wanted, depth - 1)}"
            for key, item in dict.items(value)
        )
        text = "{" + _listed(pairs, dict.__len__(value), depth) + "}"
        return text if kind is dict else f"{name}({text})"
    for base, opening, closing in _BRACKETS:
        if issubclass(kind, base):
            items = (_describe(item, wanted, depth - 1) for item in base.__iter__(value))
            size = base.__len__(value)
            comma = "," if base is tuple and size == 1 and depth >= 0 else ""
            text = opening + _listed(items, size, depth) + comma + closing
            if text == "{}":
                return f"{name}()"
            return text if kind is base else f"{name}({text})"
    attributes = _attributes(value, kind) if depth > 0 else {}
    shown = [key for key in wanted if key in attributes][: 2 * _ATTRIBUTES]
    if not shown and len(attributes) <= 4 * _ATTRIBUTES:  # A larger object is no plain value.
        shown = [key for key, item in attributes.items() if _is_telling(item)][:_ATTRIBUTES]
    fields = ", ".join(f"{key}={_describe(attributes[key], (), depth - 1)}" for key in shown)
    return f"{name}({fields})" if fields else f"<{name}>"


def _plain(value: Any, kind: type) -> str | None:
    """Describe a value that holds no others, or return None."""
    if issubclass(kind, Enum):
        return f"{_name_of(kind)}.{_attributes(value, kind).get('_name_')}"
    for base in (str, bytes):
        if issubclass(kind, base):
            return base.__repr__(base.__getitem__(value, slice(_LONGEST_TEXT)))
    for scalar in _SCALARS:
        if issubclass(kind, scalar):
            return str(scalar.__repr__(value))
    if issubclass(kind, int):
        return int.__repr__(value) if int.bit_length(value) <= _LONGEST_INTEGER else "<a huge int>"
    if any(kind is exact for exact in _EXACT):
        return repr(value)
    if kind is re.Pattern:
        return f"re.compile({describe(value.pattern)})"
    for moment, units in _MOMENTS:
        if issubclass(kind, moment):
            parts = [str(getattr(moment, unit).__get__(value)) for unit in units]
            zone = moment.__dict__["tzinfo"].__get__(value) if "hour" in units else None
            parts += [] if zone is None else [f"tzinfo={_describe(zone, (), 0)}"]
            return f"{moment.__name__}({', '.join(parts)})"
    if issubclass(kind, type):
        return f"<class {_name_of(value)}>"
    if kind is MethodType:
        return _describe(value.__func__, (), 0)
    if kind is FunctionType or kind is BuiltinFunctionType or kind is ModuleType:
        return f"<{'module' if kind is ModuleType else 'function'} {value.__name__}>"
    return None


def _listed(items: Iterable[str], size: int, depth: int) -> str:
    if depth < 0:
        return "..." if size else ""
    shown = list(islice(items, _ITEMS))
    return ", ".join(shown + ([f"...{size - len(shown)} more"] if size > len(shown) else []))


def _attributes(value: object, kind: type) -> dict[str, Any]:
    """Return what the object stores in its `__dict__` and slots. No property is evaluated."""
    found: dict[str, Any] = {}
    for base in _bases_of(kind):
        members = _members_of(base)
        if type(members.get("__dict__")) in (GetSetDescriptorType, MemberDescriptorType):
            found.update(dict.items(members["__dict__"].__get__(value)))
        for name, member in members.items() if "__slots__" in members else ():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):  # an empty slot
                    found[name] = member.__get__(value)
    return found


def _is_telling(value: object) -> bool:
    return type(value) is str or type(value) is int or type(value) is float
