"""Classifying paths as caches, secrets or dependencies."""

import re
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path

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
SECRET_GLOBS = (*_SECRETS, *(f"**/{folder}/**" for folder in sorted(_SECRET_FOLDERS)))
"""The same paths, as git's attributes name them."""
_SECRET_NAME = re.compile("|".join(map(translate, _SECRETS)))


def is_cache(path: str) -> bool:
    return path.endswith((".pyc", ".pyo")) or not _CACHES.isdisjoint(path.split("/"))


def is_secret(path: str) -> bool:
    """Whether a path may hold secrets, and so is sent to a model only if the user names it."""
    parts = path.lower().rstrip("/").split("/")
    return not _SECRET_FOLDERS.isdisjoint(parts) or bool(_SECRET_NAME.match(parts[-1]))


def is_dependency(folder: Path) -> bool:
    """Whether a folder holds installed packages, ignored by git or not."""
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").is_file()


def folders_above(path: str) -> Iterator[str]:
    """Yield a path's parent folders, from the nearest up to the root (the empty string)."""
    while path:
        yield (path := path.rpartition("/")[0])
