import pytest

from mullover.workspace import store as store_module
from mullover.workspace.store import EMPTY_TREE, LINK_MODE, GitObject, ObjectStore

FILES = {
    "a.py": b"total\ntotals = subtotal + total\r\n\n_total total_\nx.y(total",
    "a/b.txt": "\u00e9total caf\u00e9\naxyy ax.y x.y\n".encode() + b"\xff total\n",
    "a-copy": b"total\n",
    "copy": b"total\n",
    "empty": b"",
    "binary": b"total\0",
    "late-nul": b"total\n" + b"." * 8000 + b"\0",
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    store = ObjectStore(tmp_path_factory.mktemp("objects"))
    tree = store.write(EMPTY_TREE, FILES)
    link = GitObject(LINK_MODE, store.node(tree, "copy").oid)
    return store, store.with_objects(tree, {"link": link})


@pytest.mark.parametrize("whole_words", [True, False])
@pytest.mark.parametrize("words", [["total"], ["x.y", " ", "subtotal"], ["café\n(total"]])
def test_a_search_in_memory_finds_what_git_does(stored, words, whole_words, monkeypatch):
    store, tree = stored

    def search():
        return [how(tree, words, whole_words=whole_words) for how in (store.grep, store.grep_files)]

    in_memory = search()
    monkeypatch.setattr(store_module, "MAX_KEPT_BYTES", 0)
    assert all(in_memory)
    assert in_memory == search()


def test_a_search_sees_each_trees_own_text(stored):
    store, tree = stored
    edited = store.write(tree, {"copy": b"\nsum\n"})
    assert [store.grep(one, ["sum"]) for one in (tree, edited)] == [[], [("copy", 2, "sum")]]
