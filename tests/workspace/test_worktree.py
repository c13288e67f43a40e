"""A reset leaves nothing behind, whether it is told what was touched or looks at everything."""

import mmap
import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings

from mullover.core.errors import SandboxError
from mullover.workspace.extras import Extras
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from mullover.workspace.watcher import available_watches
from mullover.workspace.worktree import Worktree
from tests.support.projects import write
from tests.support.sandboxes import make_runner, run
from tests.workspace.trees import found, lay_out, versions

FILES = {path: ("file", path.encode()) for path in ("top", "a/one", "a/deep/two", "b/one")}
both_ways = pytest.mark.parametrize("watched", [True, False])
needs_inotify = pytest.mark.skipif(not available_watches(), reason="needs inotify")


def make_worktree(folder, files, watched):
    store = ObjectStore(folder / "store")
    snapshot = capture(lay_out(folder / "project", files), store, home=store.path)
    worktree = Worktree(
        folder / "worktree", store, snapshot, Extras(), mounted=True, watched=watched
    )
    worktree.reset(snapshot.tree)
    return worktree, store, snapshot.tree


def by_mmap(copy):
    with (copy / "a/one").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:1] = b"X"


def past_the_end_of_the_queue(copy):
    limit = Path("/proc/sys/fs/inotify/max_queued_events")
    for _ in range(int(limit.read_text()) // 2 if limit.exists() else 1):
        os.utime(copy / "top")
        os.utime(copy / "b/one")
    (copy / "a/deep/two").write_text("unheard")


@both_ways
@pytest.mark.parametrize(
    "spoil",
    [
        "mkdir new; ln a/one new/link; echo X >> new/link; rm -r new",
        "ln a/one ../link; echo X >> ../link; rm ../link",
        "mv a c; mv b a; mv c b",
        "mv a ../away; touch ../away/deep/litter; mv ../away a",
        "cp -a a c; rm -r a; mv c a",
        "rm -r ../project; mkdir ../project; touch ../project/litter",
        by_mmap,
        past_the_end_of_the_queue,
    ],
)
def test_indirect_changes_are_undone_and_so_are_the_next(tmp_path, watched, spoil):
    worktree, _, tree = make_worktree(tmp_path, FILES, watched)
    with closing(worktree):
        for step in (spoil, "touch litter a/litter a/deep/litter; echo X | tee a/one b/one top"):
            if callable(step):
                step(worktree.copy)
            else:
                subprocess.run(
                    ["sh", "-ec", step], cwd=worktree.copy, check=True, capture_output=True
                )
            worktree.reset(tree)
            assert found(worktree.copy) == FILES


@both_ways
@settings(max_examples=15)
@given(versions())
def test_a_copy_and_its_index_follow_any_change_of_tree(tmp_path_factory, watched, pair):
    folder = tmp_path_factory.mktemp("worktree")
    worktree, store, base = make_worktree(folder, pair[0], watched)
    other = capture(lay_out(folder / "other", pair[1]), store, home=store.path).tree
    with closing(worktree):
        for tree, files in ((other, pair[1]), (base, pair[0])):
            worktree.reset(tree)
            assert found(worktree.copy) == files
            worktree.index.write(index := folder / "index")
            assert store.git("diff-files", index=index, work_tree=worktree.copy) == b""
            assert store.git("write-tree", index=index).decode().strip() == tree


@needs_inotify
async def test_a_further_candidate_looks_only_at_what_changed(tmp_path, monkeypatch):
    root = write(tmp_path / "project", {f"d{n // 10}/f{n}": str(n) for n in range(100)})
    runner = make_runner(root)
    await run(runner, "echo X > d1/f10; touch d2/litter")
    looked_at, status = set(), Worktree._status
    monkeypatch.setattr(
        Worktree, "_status", lambda worktree, p: looked_at.add(p) or status(worktree, p)
    )
    monkeypatch.setattr(runner.store, "files", lambda _: pytest.fail("it lists the whole tree"))
    tree = runner.store.write(runner.snapshot.tree, {"d3/f30": b"new"})
    result = await run(runner, "cat d1/f10 d3/f30; git status -s", tree=tree)
    assert (result.output, looked_at) == ("10new", {".git", "d1/f10", "d2/litter", "d3/f30"})


async def test_a_reset_that_fails_halfway_costs_the_next_command_nothing(tmp_path, monkeypatch):
    runner = make_runner(write(tmp_path / "project", {"a": "1", "b": "2"}))
    await run(runner, "echo X > a")
    tree = runner.store.write(runner.snapshot.tree, {"b": b"3"})
    with monkeypatch.context() as patch:
        patch.setattr(runner.store, "check_out", lambda *_: (tmp_path / "no disk").stat())
        with pytest.raises(SandboxError, match="could not be made ready"):
            await run(runner, "true", tree=tree)
    assert (await run(runner, "cat a b", tree=tree)).output == "13"


async def test_a_copy_of_no_files_is_reset_too(tmp_path):
    runner = make_runner(write(tmp_path / "project", {}))
    for _ in range(2):
        result = await run(runner, "ls -A && git status -s && touch litter")
        assert (result.exit_status, result.output) == (0, ".git\n")
