"""What kind of thing a path is, judged by its name."""

from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

_CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"}
)
_SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg"})
_SECRETS = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".git-credentials"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *("credentials", "credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml"),
)


def is_cache(path: str) -> bool:
    return path.endswith((".pyc", ".pyo")) or not _CACHES.isdisjoint(path.split("/"))


def is_secret(path: str) -> bool:
    """Never sent to a model unless the user names it."""
    where = PurePosixPath(path.lower())
    return not _SECRET_FOLDERS.isdisjoint(where.parts) or any(
        fnmatch(where.name, pattern) for pattern in _SECRETS
    )


def is_dependency(folder: Path) -> bool:
    """Installed code, whether git ignores it or not."""
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").is_file()
