"""The embedded model: llama.cpp, started and stopped by mullover."""

from mullover.core.errors import ConfigError
from mullover.models.local import weights
from mullover.models.local.install import server_binary

_DOWNLOAD = "downloaded on first use (2 to 6 GB)"


def status() -> str:
    """Describe in one line what is set up, without using the network."""
    try:
        server = server_binary() or "the embedded llama.cpp"
    except ConfigError as error:
        return str(error)
    for repo in (weights.PREFERRED, *weights.SMOLLM3):
        if weights.cached(repo).exists():
            return f"Runs on {server}; {repo} is cached."
    if weights.cached(weights.SMOLLM2).exists():
        return f"Runs on {server}; {weights.SMOLLM2} is cached, and a better model is {_DOWNLOAD}."
    return f"Runs on {server}; the model is {_DOWNLOAD}."
