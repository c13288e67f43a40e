"""Finding what has changed in the user's files since a verdict was given."""

import tempfile
from pathlib import Path

from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore


def drifted(store: ObjectStore, root: Path, base: str, tree: str, *, home: Path) -> list[str]:
    """Return the paths under `root` that are neither as in `base` nor as in the patched `tree`."""
    with tempfile.TemporaryDirectory(prefix="mullover-") as scratch:  # the run keeps no second copy
        current = ObjectStore(Path(scratch))
        snapshot = capture(root, current, home=home)
        node = snapshot.subfolder and current.node(snapshot.tree, snapshot.subfolder)
        now = current.files(node.oid if node else snapshot.tree)
    before, after = store.files(base), store.files(tree)
    paths = now.keys() | before.keys()
    return sorted(p for p in paths if now.get(p) not in (before.get(p), after.get(p)))
