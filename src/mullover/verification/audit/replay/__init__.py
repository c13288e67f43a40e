"""Varying and replaying the calls that the user's tests make, inside their own Python.

This package is copied into the sandbox, so it must work on Python 3.8 and import nothing of
mullover's. The changed functions call `enter` first.
"""

from __future__ import annotations

import sys

from .recorder import Recorder

_recorder = Recorder()


def enter(annotations: dict[str, str], constants: list[object], examples: list[str]) -> None:
    _recorder.enter(sys._getframe(1), annotations, constants, examples)
