"""The embedded model: llama.cpp, started and stopped by mullover."""

from mullover.core.errors import ConfigError
from mullover.models.local import weights
from mullover.models.local.install import server_binary


def status() -> str:
    """Describe in one line what is set up, without using the network."""
    try:
        server = server_binary() or "the embedded llama.cpp"
    except ConfigError as error:
        return str(error)
    for repo in (weights.DEFAULT, weights.FALLBACK):
        if weights.cached(repo).exists():
            return f"Runs on {server}; {repo} is cached."
    return f"Runs on {server}; the model is downloaded on first use (about 3 GB)."
