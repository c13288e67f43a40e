"""Removing secret files from the trees on which a model's own programs run."""

from functools import lru_cache

from mullover.core.paths import is_secret
from mullover.workspace.store import ObjectStore


def without_secrets(store: ObjectStore, base: str, tree: str) -> str:
    secrets = [*_secrets(store, base), *filter(is_secret, store.changed(base, tree))]
    return store.write(tree, dict.fromkeys(secrets))


@lru_cache(maxsize=4)
def _secrets(store: ObjectStore, tree: str) -> tuple[str, ...]:
    return tuple(filter(is_secret, store.files(tree)))
