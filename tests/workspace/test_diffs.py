import pytest
from hypothesis import given, settings

from mullover.core.errors import ConfigError
from mullover.workspace.diffs import tree_at
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from tests.support.projects import git, repository, write
from tests.workspace.trees import lay_out, versions


@settings(max_examples=15)
@given(versions())
def test_the_base_comes_back_after_changes_of_every_kind(tmp_path_factory, pair):
    folder = tmp_path_factory.mktemp("diffs")
    store = ObjectStore(folder / "store")
    old = repository(lay_out(folder / "old", pair[0]), {})
    base = capture(old, store, home=store.path).tree
    (old / ".git").rename(lay_out(folder / "new", pair[1]) / ".git")
    assert tree_at(store, capture(folder / "new", store, home=store.path), "HEAD") == base


def test_folders_that_did_not_change_cost_no_process(tmp_path, monkeypatch):
    root = repository(tmp_path / "project", {f"d{n}/file": str(n) for n in range(20)})
    store, commands = ObjectStore(tmp_path / "store"), []
    snapshot, run = capture(write(root, {"d0/file": "new"}), store, home=store.path), store.git
    monkeypatch.setattr(store, "git", lambda *args: commands.append(args) or run(*args))
    tree_at(store, snapshot, "HEAD")
    assert len(commands) < 5


def test_a_partial_clone_that_lacks_the_old_files_is_told_so(tmp_path):
    origin = repository(tmp_path / "origin", {"a": "old\n"})
    git(write(origin, {"a": "new\n"}), "commit", "-qam", "Change a")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", origin.as_uri(), "clone")
    store = ObjectStore(tmp_path / "store")
    with pytest.raises(ConfigError, match="Use a full clone"):
        tree_at(store, capture(tmp_path / "clone", store, home=store.path), "HEAD~")
