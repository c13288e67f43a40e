"""Finding the llama.cpp server and the packages that the local model needs."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from mullover.core.errors import ConfigError


def server_binary() -> Path | None:
    """The user's own `llama-server`, or None for the embedded one. Raises if neither can run."""
    named = os.environ.get("MULLOVER_LLAMA_SERVER")
    found = shutil.which(named or "llama-server")
    if named and not found:
        raise ConfigError(
            f"MULLOVER_LLAMA_SERVER is {named!r}, which is not a program. "
            "Set it to the path of llama-server, or unset it."
        )
    packages = ["gguf", "huggingface_hub", *([] if found else ["xllamacpp"])]
    if not all(map(find_spec, packages)):
        raise ConfigError("The local model is not installed. Run: pip install 'mullover[local]'")
    return Path(found).absolute() if found else None
