"""Passes the hooks on to the commands that tox runs, whose environment it clears."""

from __future__ import annotations

import os
from typing import Any

_LISTS = {"PYTEST_PLUGINS": ",", "PYTEST_ADDOPTS": " "}


def install(module: Any) -> None:
    create = module.ExecuteRequest.__init__

    def with_hooks(request: Any, *args: Any, **kwargs: Any) -> None:
        create(request, *args, **kwargs)
        if request.run_id.startswith("commands"):  # and not an installer or a build
            request.env = _with_hooks(request.env)

    module.ExecuteRequest.__init__ = with_hooks


def _with_hooks(given: dict[str, str]) -> dict[str, str]:
    env = {**given, **{n: v for n, v in os.environ.items() if n.startswith("MULLOVER_")}}

    def extend(name: str, separator: str, value: str) -> None:
        if value not in env.get(name, ""):
            env[name] = separator.join(filter(None, [env.get(name), value]))

    extend("PYTHONPATH", os.pathsep, os.environ["MULLOVER_IO"])
    for name, separator in _LISTS.items():
        extend(name, separator, os.environ.get(name, ""))
    if "PYTEST_CURRENT_TEST" in os.environ:  # one of the user's tests started tox
        env["MULLOVER_TESTING"] = "1"
    return env
