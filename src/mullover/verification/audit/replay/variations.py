"""Inputs near a recorded one: each changes one argument, or one attribute of one."""

from __future__ import annotations

import re
from collections import UserDict
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple  # noqa: UP035

from .values import OneShot, attributes, literal

if TYPE_CHECKING:
    from .calls import Call

_HUGE = 10**20  # beyond a machine word
_SMALL_OBJECT = 8  # attributes
_ITEMS = 4  # of a collection that are varied in turn


class Variation(NamedTuple):
    parameter: str
    attribute: str
    value: Any
    distance: str = "near"
    """Or `far`, for zero, empty and another type; or `huge`. Only near values are sampled."""

    @property
    def label(self) -> str:
        return f"{'.'.join(filter(None, self[:2]))} = {literal(self.value) or '...'}"


def variations(
    call: Call, annotations: dict[str, str] | None, constants: list[object]
) -> list[Variation]:
    """Return the distinct variations. Without `annotations`, every value keeps its type."""
    found = []
    for name, value in call.arguments.items():
        found += [Variation(name, "", other) for other in _nearby(value, constants, 2)]
        found += [Variation(name, "", *other) for other in _extremes(value)]
        if annotations is None:
            continue
        if name in annotations:
            others = _of_other_types(value, annotations[name])
            found += [Variation(name, "", other, "far") for other in others]
        stored = {} if literal(value) else attributes(value)
        for key, held in stored.items():
            is_relevant = len(stored) <= _SMALL_OBJECT or key in call.code.co_names
            if is_relevant and type(held) in (bool, int, float, str):
                found += [Variation(name, key, *other) for other in _settings(key, held)]
    same = {Variation(name, "", value).label for name, value in call.arguments.items()}
    distinct = {variation.label: variation for variation in found}
    return [variation for label, variation in distinct.items() if label not in same]


def _settings(attribute: str, value: Any) -> list[tuple[Any, str]]:
    """Return other values for an attribute, each with its distance."""
    if type(value) is str:  # Not derived from it: it may be a secret, which only whole is masked.
        return [] if attribute.startswith("_") else [("", "far"), ("x", "near")]
    if not attribute.startswith("_"):
        return [*((other, "near") for other in _nearby(value, [], 0)), *_extremes(value)]
    # A private one may have to agree with others, which a greater magnitude seldom upsets.
    is_magnitude = type(value) in (int, float) and value
    return [(value * 3, "near"), (value * _HUGE, "huge")] if is_magnitude else []


def _extremes(value: Any) -> list[tuple[Any, str]]:
    kind = type(value)
    if kind in (int, float):
        return [(kind(0), "far"), (kind(_HUGE), "huge")]
    if kind is list and value and type(value[0]) in (int, float):
        return [([], "far"), ([type(value[0])(0), *value[1:]], "far")]
    return [(kind(), "far")] if kind in (str, bytes, list, dict, set) else []


def _nearby(value: Any, constants: list[object], depth: int) -> Iterator[Any]:
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float, Decimal):
        yield from _numbers(value, [one for one in constants if type(one) in (int, float)])
    elif kind is str:
        yield from _texts(value, [one for one in constants if isinstance(one, str)])
    elif kind is bytes:
        yield from (
            text.encode("latin-1", "replace") for text in _texts(value.decode("latin-1"), [])
        )
    elif kind in (date, datetime, timedelta):
        for days in (1, -1, 31, -366, 1.5):
            with suppress(OverflowError):
                yield value + timedelta(days)
    elif kind in (list, tuple, set) and depth:
        items = sorted(value, key=literal) if kind is set and literal(value) else list(value)  # type: ignore[arg-type]
        if kind is not tuple and items:  # A tuple's length is mostly part of its type.
            yield from map(kind, (items[:1], items[1:], items[:-1], items[::-1], items + items))
        for at, item in enumerate(items[:_ITEMS]):
            for other in _nearby(item, constants, depth - 1):
                with suppress(TypeError):  # unhashable
                    yield kind([*items[:at], other, *items[at + 1 :]])
    elif kind is dict and depth:
        for key in list(value)[:_ITEMS]:
            rest = {name: item for name, item in value.items() if name != key}
            yield rest
            yield from ({**rest, other: value[key]} for other in _nearby(key, [], 0))
            yield from (
                {**value, key: other} for other in _nearby(value[key], constants, depth - 1)
            )


def _numbers(value: Any, constants: list[Any]) -> Iterator[Any]:
    kind = type(value)
    with suppress(ArithmeticError, ValueError):  # an infinity, or NaN
        yield from (value + 1, value - 1, value + 2, -value, value * 2, value * 10 + 7, kind(1))
        yield value // 2 if kind is int else value / 10
        yield from (kind(constant + step) for constant in constants for step in (0, 1))
        if kind is float:
            yield from (round(value, 1), value * 1.001, value * 0.999, value + 0.5)


def _texts(text: str, constants: list[str]) -> Iterator[str]:
    middle = len(text) // 2
    yield from (text[1:], text[:-1], text[:1], text + text, text[::-1], f" {text} ", text + "é")
    yield from (text.upper(), text.lower(), text[:middle] + text[middle + 1 :], *constants)
    words = list(re.finditer(r"\d+|[^\W\d]+", text))
    for word in words[:_ITEMS] + words[_ITEMS:][-_ITEMS:]:
        old = word[0]
        digits = (old + "7", old[:-1], old[:-1] + str((ord(old[-1]) + 3) % 10), "0")
        for new in digits if old.isdigit() else (old + "x", old.swapcase()):
            yield text[: word.start()] + new + text[word.end() :]


def _of_other_types(value: Any, annotation: str) -> Iterator[Any]:
    """Yield the value as another type that callers often pass, if the annotation allows it."""

    def names(types: str) -> bool:
        return bool(re.search(rf"\b({types})\b", annotation))

    def allows(types: str) -> bool:
        return names(f"{types}|Any|object")

    kind = type(value)
    if re.search(r"^(\w+\.)?Optional\[|\| None$", annotation):
        yield None
    if kind is str and re.fullmatch(r"-?\d+(\.\d+)?", value) and allows("float|int"):
        yield float(value) if "." in value else int(value)
    if kind is int and names("float") and abs(value) < _HUGE:
        yield value + 0.5
    if kind is float and value.is_integer():
        yield int(value)
    if kind is list and allows("Iterable|Sequence|Collection|tuple|Tuple"):
        yield tuple(value)
    if kind is list and names("Iterable"):
        yield OneShot(value)
    if kind is dict and allows("Mapping|MutableMapping"):
        yield UserDict(value)
