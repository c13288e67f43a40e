import os
import stat

import pytest

from mullover.core.errors import ConfigError
from mullover.workspace import snapshot as snapshot_module
from mullover.workspace.snapshot import MAX_DEPTH, MAX_FILE_BYTES, capture
from mullover.workspace.store import LINK_MODE, ObjectStore
from tests.support.projects import contents, git, repository, write


@pytest.fixture
def store(tmp_path):
    return ObjectStore(tmp_path / "home/objects")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "project"


def take(folder, store, home=None):
    snapshot = capture(folder, store, home=home or store.path.parent)
    return snapshot, store.read_many(snapshot.tree, store.files(snapshot.tree))


def test_the_snapshot_is_the_disk_and_the_users_git_is_untouched(root, store):
    repository(root, {"edited": "old", "staged": "old", "deleted": "old", "sub/kept": "old"})
    write(root, {"staged": "half"})
    git(root, "add", "staged")
    write(root, {"edited": "new", "staged": "new", "untracked": "new"})
    (root / "deleted").unlink()
    os.utime(root / "sub/kept", (1, 1))  # tempts git to refresh its index
    before = contents(root)
    snapshot, files = take(root / "sub", store)
    assert files == {"edited": b"new", "staged": b"new", "untracked": b"new", "sub/kept": b"old"}
    assert (snapshot.root, snapshot.subfolder) == (root, "sub")
    assert contents(root) == before


@pytest.mark.parametrize("is_repository", [True, False])
def test_neither_commits_nor_git_are_needed(root, store, is_repository):
    write(root, {".gitignore": "out/\n", "a/b.py": "b", "out/x": ""})
    if is_repository:
        git(root, "init", "-q")
    snapshot, files = take(root, store)
    assert (set(files), snapshot.extras) == ({".gitignore", "a/b.py"}, ("out",))
    assert (root / ".git").exists() == is_repository


def test_an_empty_folder_has_an_empty_tree(root, store):
    assert take(write(root, {}), store)[1] == {}


def test_a_folder_that_its_repository_ignores_stands_alone(root, store):
    write(repository(root, {".gitignore": "scratch/\n"}), {"scratch/try/a": "a"})
    snapshot, files = take(root / "scratch/try", store)
    assert (snapshot.root, files) == (root / "scratch/try", {"a": b"a"})


def test_submodules_and_nested_repositories_are_plain_folders(root, store, tmp_path):
    library = repository(tmp_path / "library", {"lib.py": "old", ".gitignore": "*.so\n"})
    repository(root, {"a": ""})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor/lib")
    write(root, {"vendor/lib/lib.py": "new", "vendor/lib/fast.so": ""})
    repository(root / "nested", {"n": "n"})
    before = contents(root)
    snapshot, files = take(root, store)
    assert (files["vendor/lib/lib.py"], files["nested/n"]) == (b"new", b"n")
    assert not any(".git" in path.split("/") for path in files)
    assert (snapshot.extras, contents(root)) == (("vendor/lib/fast.so",), before)


def test_links_are_kept_as_links_and_modes_as_modes(root, store, tmp_path):
    outside = write(tmp_path / "outside", {"private": "private"})
    repository(root, {"run.sh": "", "was_folder/private": "tracked"})
    (root / "run.sh").chmod(stat.S_IRWXU)
    (root / "was_folder/private").unlink()
    (root / "was_folder").rmdir()
    links = {"was_folder": str(outside), "near": "run.sh", "broken": "nowhere", "loop": "loop"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    snapshot, files = take(root, store)
    assert files == {"run.sh": b"", **{name: text.encode() for name, text in links.items()}}
    assert {store.mode(snapshot.tree, name) for name in links} == {LINK_MODE}
    assert store.mode(snapshot.tree, "run.sh") == "100755"


def test_names_and_bytes_are_kept_whatever_the_attributes_say(root, store):
    odd = {
        "한글 폴더/파 일.py": "한글\r\n".encode(),
        "-dash *[x].txt": b"\xef\xbb\xbf$Id$ caf\xe9",
        os.fsdecode(b"caf\xe9"): b"\0\1",
        ".gitattributes": b"* text=auto ident\n",
    }
    assert take(repository(root, odd), store)[1] == odd


def test_dependencies_are_extras_whether_ignored_or_not(root, store):
    repository(root, {"a": "", "web/node_modules/tracked/index.js": ""})
    write(root, {"env/pyvenv.cfg": "", "env/lib/x.py": "", "node_modules/p/index.js": ""})
    write(root, {".venv/pyvenv.cfg": "", ".venv/.gitignore": "*\n", ".venv/lib/x.py": ""})
    snapshot, files = take(root, store)
    assert set(files) == {"a"}
    assert snapshot.extras == (".venv", "env", "node_modules", "web/node_modules")


def test_a_tracked_file_in_an_ignored_folder_is_in_the_tree(root, store):
    write(repository(root, {"out/kept": "kept"}), {".gitignore": "out/\n", "out/made": ""})
    snapshot, files = take(root, store)
    assert (files["out/kept"], snapshot.extras) == (b"kept", ("out/made",))


def test_caches_and_untracked_secrets_are_nowhere(root, store):
    repository(root, {".gitignore": ".env\n", "tests/fixture.pem": "public"})
    write(root, {".env": "", "deploy/id_rsa": "", "__pycache__/a.pyc": "", ".pytest_cache/v": ""})
    snapshot, files = take(root, store)
    assert (set(files), snapshot.extras) == ({".gitignore", "tests/fixture.pem"}, ())


@pytest.mark.parametrize("ignore", ["", "var/\n"])
def test_mullover_home_is_never_captured(root, ignore):
    write(repository(root, {".gitignore": ignore}), {"var/data": "", "var/home/run": ""})
    snapshot, files = take(root, ObjectStore(root / "var/home/objects"))
    assert {*files, *snapshot.extras} == {".gitignore", "var/data"}


@pytest.mark.parametrize(
    ("sizes", "fault"),
    [
        ({"a": 0, "data/huge": MAX_FILE_BYTES + 1}, "data/huge is larger than 512 MiB"),
        (dict.fromkeys("abcd", MAX_FILE_BYTES) | {"e": 1}, "hold more than 2 GiB"),
        ({"d/" * (MAX_DEPTH + 1) + "f": 0}, "more than 100 folders deep"),
        ({"d/" * 600 + "f": 0}, "more than 100 folders deep"),
        (dict.fromkeys("abcdef", 0), "more than 5 files"),
    ],
)
def test_past_a_limit_nothing_is_stored_and_ignoring_cures_it(
    root, store, monkeypatch, sizes, fault
):
    monkeypatch.setattr(snapshot_module, "MAX_FILES", 5)
    write(root, dict.fromkeys(sizes, ""))
    for name, size in sizes.items():
        os.truncate(root / name, size)  # sparse
    with pytest.raises(ConfigError, match=rf"too large: .*{fault}.*\.gitignore"):
        take(root, store)
    assert contents(store.path / "objects") == {}
    assert set(take(write(root, {".gitignore": "[a-f]*\n"}), store)[1]) == {".gitignore"}


def test_a_repository_at_the_limits_is_taken_in_several_packs(root, store, monkeypatch):
    monkeypatch.setattr(snapshot_module, "MAX_FILES", 3)
    monkeypatch.setattr(snapshot_module, "_FILES_PER_PACK", 2)
    files = {"a": b"one", "b": b"two", "d/" * MAX_DEPTH + "f": b"three"}
    assert take(write(root, files), store)[1] == files


def test_equal_edits_make_equal_trees_and_their_diff_applies(root, store):
    repository(root, {"d/한 글.py": "a\r\nb", "latin": b"caf\xe9\n", "old/gone": "x\n"})
    base = take(root, store)[0].tree
    edits = {"d/한 글.py": b"a\r\nc", "latin": b"th\xe9\n", "old/gone": None, "new/f": b"hit\n"}
    tree = store.write(base, edits)
    stepwise = base
    for path in reversed(edits):
        stepwise = store.write(stepwise, {path: edits[path]})
    patch = store.diff(base, tree)
    git(root, "apply", stdin=patch.encode())
    assert tree == stepwise == store.patched(base, patch) == take(root, store)[0].tree
    assert set(store.changed(base, tree)) == set(edits)
    assert (store.read(tree, "old/gone"), store.read(tree, "d")) == (None, None)
    assert store.grep(tree, ["hit"]) == [("new/f", 1, "hit")]
