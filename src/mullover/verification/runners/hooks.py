"""The files and the shell lines that attach the hooks to one run."""

import os
import shutil
from collections.abc import Mapping
from functools import cache
from importlib import resources

PLUGIN = "mullover_pytest_plugin"

_FOLDERS = {"python": "", "node": "node/", "shims": "shims/"}
_SH = b"#!/bin/sh\n"
_SITECUSTOMIZE = b"""\
import sys

if sys.version_info >= (3, 7):
    import mullover_hooks

    mullover_hooks.start()
"""
# Only a program that exists gets a shim, so that a missing one is still found missing.
_ATTACH = """\
mullover_hooks=$MULLOVER_IO/mullover_hooks
export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$MULLOVER_IO"
export NODE_OPTIONS="${{NODE_OPTIONS-}} --require \\"$mullover_hooks/node/preload.cjs\\""
set --
for mullover_shim in {programs}; do
  command -v $mullover_shim >/dev/null && set -- "$@" "$mullover_hooks/shims/$mullover_shim"
done
if [ $# != 0 ] && command -p chmod +x "$@" && command -p ln -s "$@" "$mullover_hooks/bin"; then
  export PATH="$mullover_hooks/bin:$PATH"
fi
set --
"""


@cache
def files() -> Mapping[str, bytes]:
    """Return the hooks, by their paths in `$MULLOVER_IO`."""
    here = resources.files("mullover.verification.runners")
    found = {
        f"mullover_hooks/{target}{file.name}": _under_bash(file.read_bytes())
        for source, target in _FOLDERS.items()
        for file in (here / source).iterdir()
        if file.is_file()
    }
    plugin = resources.files("mullover.verification") / "pytest_plugin.py"
    return found | {
        "mullover_hooks/shims/python3": found["mullover_hooks/shims/python"],
        "mullover_hooks/bin/common.sh": found["mullover_hooks/shims/common.sh"],
        "sitecustomize.py": _SITECUSTOMIZE,
        f"{PLUGIN}.py": plugin.read_bytes(),
    }


def _under_bash(source: bytes) -> bytes:
    """Have bash run a shim, since dash drops the variables with names like `app.mode`."""
    bash = shutil.which("bash", path=os.defpath)
    if not (bash and source.startswith(_SH)):
        return source
    # With -p it reads no $BASH_ENV, and takes no functions or options from the environment.
    return os.fsencode(f"#!{bash} -p\n") + source.removeprefix(_SH)


def script(*, shim_python: bool) -> str:
    """Return the lines to run before the check. Python needs a shim if PYTHONPATH is replaced."""
    return _ATTACH.format(programs="node go cargo" + " python python3" * shim_python)
