"""A call, rebuilt from its frame so that it can be made again with other arguments."""

from __future__ import annotations

import linecache
import math
import sys
from contextlib import redirect_stdout, suppress
from hashlib import sha256
from inspect import CO_OPTIMIZED, CO_VARARGS, CO_VARKEYWORDS, iscoroutine
from io import StringIO
from itertools import islice
from traceback import walk_tb
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, Callable, Iterator  # noqa: UP035

from .isolation import uses_closed_file
from .values import literal, structure
from .variations import Variation

_ITEMS = 20  # of an iterator
_SHOWN = 200  # characters


class Call:
    def __init__(self, frame: FrameType, arguments: dict[str, Any]) -> None:
        self.code, self.arguments = frame.f_code, arguments
        cells = tuple(CellType(frame.f_locals.get(name)) for name in self.code.co_freevars)
        self.function = FunctionType(self.code, frame.f_globals, closure=cells)
        self.fingerprint = structure(arguments, 3)

    @classmethod
    def of(cls, frame: FrameType) -> Call | None:
        """Take the arguments as they now stand. Return None if one is gone."""
        code, values = frame.f_code, frame.f_locals
        stars = bool(code.co_flags & CO_VARARGS) + bool(code.co_flags & CO_VARKEYWORDS)
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]
        if not code.co_flags & CO_OPTIMIZED or any(name not in values for name in names):
            return None
        return cls(frame, {name: values[name] for name in names})

    def outcome(
        self, variation: Variation | None, path: Callable[[CodeType], str]
    ) -> dict[str, Any]:
        """Make the call, and say how it ended. This changes objects, so fork first."""
        arguments = self.varied(variation)
        if variation and variation.attribute:
            holder = arguments[variation.parameter]
            object.__setattr__(holder, variation.attribute, variation.value)
        positional, named = self.split(arguments)
        try:
            value = _settled(self.function(*positional, **named))
        except Exception as error:
            if uses_closed_file(error):
                return {"kind": "skipped"}
            frames = [one for one in walk_tb(error.__traceback__) if path(one[0].f_code)]
            frame, line = frames[-1] if frames else (sys._getframe(), 0)
            origin = linecache.getline(frame.f_code.co_filename, line).strip()
            name = type(error).__name__
            text = f"{name}: {error}"[:_SHOWN]
            return {"kind": "raised", "digest": name, "text": text, "origin": origin}
        printed = sys.stdout.getvalue()  # type: ignore[union-attr]
        effects = structure([value, list(arguments.values()), printed], 6)
        digest = sha256(ascii(effects).encode()).hexdigest()[:16]
        return {"kind": "returned", "digest": digest, "text": _shown(value)}

    @staticmethod
    def example(sources: list[str], namespace: dict[str, Any]) -> dict[str, Any]:
        """Evaluate the last of these `call, result` pairs. It may depend on those before it."""
        for earlier in sources[:-1]:
            with suppress(Exception):
                eval(earlier, dict(namespace))
        try:
            with redirect_stdout(StringIO()) as printed:
                value, expected = eval(sources[-1], dict(namespace))
        except Exception as error:
            return {"kind": "raised", "text": f"{type(error).__name__}: {error}"[:_SHOWN]}
        if value is None and printed.getvalue():
            value = printed.getvalue().partition("\n")[0]
        return {"kind": "returned", "text": _shown(value), "agrees": _agrees(value, expected)}

    def varied(self, variation: Variation | None) -> dict[str, Any]:
        if not variation or variation.attribute:
            return self.arguments
        return {**self.arguments, variation.parameter: variation.value}

    def split(self, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        code, values = self.code, list(arguments.values())
        fixed = code.co_argcount + code.co_kwonlyargcount
        positional = values[: code.co_argcount]
        named = dict(islice(arguments.items(), code.co_argcount, fixed))
        if code.co_flags & CO_VARARGS:
            positional += values[fixed]
        if code.co_flags & CO_VARKEYWORDS:
            named.update(values[-1])
        return positional, named

    def source(self, variation: Variation | None = None) -> str:
        """Return the call as code. An object that no literal can spell goes by its parameter."""
        positional, named = self.split(self.varied(variation))
        names = [*self.code.co_varnames[: self.code.co_argcount], *["..."] * len(positional)]
        parts = [literal(value) or name for name, value in zip(names, positional)]  # noqa: B905
        parts += [f"{name}={literal(value) or name}" for name, value in named.items()]
        receiver = f"{parts.pop(0)}." if names[:1] in (["self"], ["cls"]) else ""
        return f"{receiver}{self.code.co_name}({', '.join(parts)})"

    def script(self, test: str, variation: Variation | None = None) -> str:
        """Return the code with which the user can make this call."""
        namespace, name, lines = self.function.__globals__, self.code.co_name, []
        if name in namespace and "." not in getattr(self.code, "co_qualname", ""):
            lines.append(f"from {namespace.get('__name__')} import {name}")
        objects = [
            f"{parameter} (a {type(value).__name__})"
            for parameter, value in self.varied(variation).items()
            if not literal(value)
        ]
        if objects:
            lines.append(f"# with {', '.join(objects)} as in {test or 'the check'}")
        if variation and variation.attribute:
            lines.append(variation.label)
        return "\n".join([*lines, self.source(variation)])


def _settled(value: Any) -> Any:
    """Run a coroutine or the start of an iterator, since its code has not run yet."""
    if iscoroutine(value):
        try:
            value.send(None)
        except StopIteration as stop:
            return stop.value
        raise SystemExit  # It waits, and an event loop cannot be copied.
    return list(islice(value, _ITEMS)) if isinstance(value, Iterator) else value


def _shown(value: object) -> str:
    return (literal(value) or f"a {type(value).__name__}")[:_SHOWN]


def _agrees(value: Any, expected: Any) -> bool:
    if isinstance(value, float) and isinstance(expected, (int, float)):
        return math.isclose(value, expected, rel_tol=1e-2, abs_tol=1e-9)  # Docs round.
    sequences = (list, tuple)
    if isinstance(value, sequences) and isinstance(expected, sequences):
        return len(value) == len(expected) and all(map(_agrees, value, expected))
    if isinstance(value, Iterator):
        return _agrees(list(islice(value, 1000)), expected)
    is_comparable = literal(value) is not None
    return not is_comparable or value == expected or str(value) == str(expected)
