"""Any change, exported and applied, gives exactly the tree that was verified."""

import shutil
from contextlib import suppress

from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from mullover.workspace.edits import Edit, EditError, apply_edits
from mullover.workspace.snapshot import capture
from mullover.workspace.source import decode
from mullover.workspace.store import ObjectStore
from tests.support.projects import git
from tests.workspace.trees import (
    PLAIN_NAMES,
    apply_changes,
    found,
    lay_out,
    paths,
    possible,
    texts,
    versions,
)

TEXT, LATIN, LINK = ("file", b"one\n"), ("file", b"caf\xe9\n"), ("link", b".")


def begin(folder, files):
    store = ObjectStore(folder / "store")
    return store, capture(lay_out(folder / "project", files), store, home=store.path)


def applied(store, snapshot, tree):
    """The files after `git apply`, which must be those after `mullover apply` too."""
    root, base = snapshot.root, snapshot.tree
    patch = store.diff(base, tree)
    assert store.patched(base, patch) == tree

    twin = shutil.copytree(root, root.with_name("twin"), symlinks=True)
    git(twin, "init", "-q")
    git(twin, "apply", stdin=patch.encode())
    assert capture(twin, store, home=store.path).tree == tree

    assert apply_changes(store, root, base, tree) == store.changed(base, tree)
    assert apply_changes(store, root, base, tree) == []
    assert found(root) == found(twin)
    return found(root)


@settings(max_examples=40)
@given(versions())
@example(({"a": LATIN}, {"a/a": TEXT}))
@example(({"a/a": TEXT}, {"a": LATIN}))
@example(({"a/b": TEXT, "b": TEXT}, {"a": LINK, "b": TEXT}))
@example(({"a": LINK, "b": TEXT}, {"a/b": LATIN, "b": TEXT}))
@example(({"a": TEXT, "b": LINK}, {"a": LINK, "b": ("program", b"\0")}))
@example(({"cr\r": TEXT, "new\nline": TEXT}, {"cr\r": LATIN, "new\nline": LATIN}))
@example(({"a": TEXT}, {"a": TEXT, "n" * 255: ("file", b"")}))
def test_any_change_of_files_modes_and_links(tmp_path_factory, pair):
    before, after = pair
    assume(before != after)
    folder = tmp_path_factory.mktemp("change")
    store, snapshot = begin(folder, before)
    tree = capture(lay_out(folder / "wanted", after), store, home=store.path).tree
    assert applied(store, snapshot, tree) == after


@settings(max_examples=40)
@given(
    around=st.dictionaries(paths(PLAIN_NAMES), st.tuples(texts(), texts()), min_size=1, max_size=3),
    kind=st.sampled_from(["file", "program"]),
    new=st.text("ab \t\n\\-+@é"),
    added=paths(PLAIN_NAMES),
)
def test_any_edits_by_a_model(tmp_path_factory, around, kind, new, added):
    before = possible({path: (kind, b"<here>".join(parts)) for path, parts in around.items()})
    store, snapshot = begin(tmp_path_factory.mktemp("edit"), before)
    tree = apply_edits(store, snapshot, snapshot.tree, [Edit(p, "<here>", new) for p in before])
    with suppress(EditError):  # the name may be taken
        tree = apply_edits(store, snapshot, tree, [Edit(added, "", new)])

    after = applied(store, snapshot, tree)
    for path, (_, content) in before.items():
        assert after[path][0] == kind
        assert after[path][1].startswith(content[: content.index(b"<here>")].rpartition(b"\n")[0])
        expected = decode(content).replace("<here>", new)
        assert decode(after[path][1]).replace("\r", "") == expected.replace("\r", "")
