"""Breaking files on purpose, to learn whether a command runs them."""

from collections.abc import Iterable

from mullover.workspace.store import ObjectStore

# No `except` swallows this, a linter accepts it, and its status is unlike a bug's.
_PYTHON = b"import os\n\nos._exit(86)\n"
_OTHER = b")} broken on purpose {(\n"


def replaced(store: ObjectStore, tree: str, paths: Iterable[str]) -> str:
    """Return the tree in which these files hold nothing but a fault."""
    return store.write(tree, {path: _fault(path) for path in paths})


def failing_on_load(store: ObjectStore, tree: str, paths: Iterable[str]) -> str:
    """Return the tree in which they end in a fault, so that merely searching them is unaffected."""
    texts = store.read_many(tree, paths)
    return store.write(tree, {path: text + b"\n" + _fault(path) for path, text in texts.items()})


def _fault(path: str) -> bytes:
    return _PYTHON if path.endswith(".py") else _OTHER
