"""Makes editable installs import the worktree, if it cannot be mounted at the original path.

It runs as `sitecustomize` in the user's Python, which may be old, so it imports nothing of ours.
"""

from __future__ import annotations

import os
import sys


def redirect(root: str, copy: str, venvs: list[str]) -> None:
    kept = (copy + "/", *(f"{root}/{venv}/" for venv in venvs))

    def moved(path: str) -> str:
        real = os.path.realpath(path) + "/"
        if not path.startswith("/") or not real.startswith(root + "/") or real.startswith(kept):
            return path
        return copy + real[len(root) : -1]

    sys.path[:] = map(moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # the finder that setuptools writes
            for package, path in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = moved(path)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)
        elif name == "editables.redirector":  # the one that hatchling and pdm use
            files = module.RedirectingFinder._redirections
            files.update({package: moved(path) for package, path in files.items()})
    _run_shadowed()


def _run_shadowed() -> None:
    """Run the `sitecustomize` that this one shadows, if there is one."""
    from importlib.machinery import PathFinder

    here = __file__.rpartition("/")[0]
    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))
