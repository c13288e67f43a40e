"""Hooks into unittest and tox, set as each Python process of the check starts.

This package runs in the user's Python, from 3.7 on, as `mullover_hooks`. It imports nothing of
mullover's, and no runner: a process that never imports one stays as it was.
"""

# ruff: noqa: PTH118, PTH120 (importing pathlib would slow every start)

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from typing import Any

_HOOKS = {"unittest.suite": "unittest_hook", "tox.execute.request": "tox_hook"}
_customized: set[str] = set()


def start() -> None:
    """Do the work of `sitecustomize`. Another one that chains to ours may call this again."""
    if not _customized and "MULLOVER_IO" in os.environ:
        sys.meta_path.insert(0, _Finder())
    _run_next_sitecustomize()


class _Finder:
    """Lets the other finders find a runner's module, and installs its hook once it has loaded."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _HOOKS:
            return None
        from importlib import import_module
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or not hasattr(spec.loader, "path"):  # a zip's loader serves many modules
            return None
        load = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            load(module)
            import_module(f"{__name__}.{_HOOKS[name]}").install(module)

        spec.loader.exec_module = exec_module
        return spec


def _run_next_sitecustomize() -> None:
    """Run the `sitecustomize` that ours hides. Homebrew's Python, for one, needs its own."""
    from importlib.machinery import PathFinder

    running = sys.modules["sitecustomize"]
    ours = os.path.join(os.path.dirname(__path__[0]), "sitecustomize.py")
    _customized.update((ours, running.__file__ or ""))
    for folder in sys.path:
        spec: Any = PathFinder.find_spec("sitecustomize", [folder])
        if spec and spec.origin and spec.origin not in _customized:
            from importlib.util import module_from_spec

            _customized.add(spec.origin)
            # Under its own name, by which a package imports its parts.
            sys.modules["sitecustomize"] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            if running.__file__ != ours:
                sys.modules["sitecustomize"] = running
            return
