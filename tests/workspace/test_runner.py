import asyncio
import os
import sys

import pytest

from mullover.core.errors import ConfigError
from mullover.sandbox.base import Unconfined
from mullover.workspace import runner as runner_module
from mullover.workspace.watcher import available_watches
from tests.support.projects import repository, write
from tests.support.sandboxes import MAIN_TIERS, make_runner, run

every_tier = pytest.mark.parametrize("tier", MAIN_TIERS)
LISTING = "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' | sort; cat same mode gone d/e"


@every_tier
async def test_each_lease_resets_the_copy_to_exactly_its_tree(tier, tmp_path):
    files = {name: f"{name}\n" for name in ("same", "mode", "gone", "d/e", "kind", "via/f", "kept")}
    root = repository(tmp_path / "project", files)
    (root / "link").symlink_to("same")
    outside = write(tmp_path / "outside", {"f": "untouched"})
    runner = make_runner(root, tier)
    spoil = f"""set -e
        cp -p same $TMPDIR/was; echo SAME > same; touch -r $TMPDIR/was same
        chmod +x mode; rm gone kind link; mkdir -p kind/x litter/deep; ln -s mode link
        rm -r via; ln -s {outside} via; mkfifo pipe; touch d/litter; chmod 0 litter/deep litter d
        stat -c '%i %z' kept > $MULLOVER_IO/kept; chmod 500 .
    """
    first = await run(runner, f"{LISTING}; {spoil}")
    second = await run(runner, f"{LISTING}; {spoil}")
    assert (first.exit_status, second.exit_status, second.output) == (0, 0, first.output)
    assert (outside / "f").read_text() == "untouched"
    assert second.outputs == first.outputs, "a file that nothing touched is not written again"
    fresh = await run(runner, f"{LISTING}; {spoil}", fresh=True)
    assert (fresh.output, fresh.outputs != first.outputs) == (first.output, True)


@every_tier
async def test_a_copy_that_a_fresh_one_replaces_is_reset_for_another_command(tier, tmp_path):
    runner = make_runner(repository(tmp_path / "project", {"kept": "", "edited": "old\n"}), tier)
    if min(runner._pool.size, available_watches()) < 2:
        pytest.skip("only one copy is in use")
    command = "cat edited; echo new > edited; stat -c '%i %z' kept > $MULLOVER_IO/kept"
    first, fresh = await run(runner, command), await run(runner, command, fresh=True)
    both = await asyncio.gather(run(runner, command), run(runner, command))
    assert [result.output for result in both] == ["old\n", "old\n"]
    assert [result.outputs for result in both] == [fresh.outputs, first.outputs]


@every_tier
async def test_the_last_candidates_bytecode_never_runs(tier, tmp_path):
    runner = make_runner(write(tmp_path / "project", {"m.py": "print(0)"}), tier)
    command = f"touch -d 2020-01-01 m.py; {sys.executable} -S -c 'import m'; ls __pycache__ | wc -l"
    for number in (1, 2):
        tree = runner.store.write(runner.snapshot.tree, {"m.py": b"print(%d)" % number})
        assert (await run(runner, command, tree=tree)).output.split() == [str(number), "1"]


@every_tier
async def test_output_is_plain_and_names_the_original_path(tier, tmp_path):
    root = repository(tmp_path / "project", {"a": ""})
    (root / "empty/sub").mkdir(parents=True)
    runner = make_runner(root / "empty/sub", tier, home=tmp_path / "한 글")
    say = r"printf '\033[31m한글 — 🌳\033[0m\377\r\n' >&2"
    result = await run(runner, f'pwd | tee "$MULLOVER_IO/where"; {say}; echo "$TMPDIR" "$HOME"')
    assert result.output == f"{root}/empty/sub\n한글 — 🌳\ufffd\n/tmp /run/mullover/home\n"
    assert result.outputs == {"where": os.fsencode(f"{root}/empty/sub\n")}


@every_tier
async def test_only_new_regular_files_that_fit_come_back(tier, tmp_path, monkeypatch):
    monkeypatch.setattr(runner_module, "MAX_RETURNED_BYTES", 100)
    outside = write(tmp_path / "outside", {"file": "private"})
    runner = make_runner(write(tmp_path / "project", {"a": ""}), tier)
    command = f"""cd $MULLOVER_IO; ls; mkdir out; cp in/put out/put; seq 100 > big; mkfifo pipe
        ln -s {outside}/file link; ln -s {outside} folder"""
    for _ in range(2):
        result = await run(runner, command, inputs={"in/put": b"\xff\0"})
        assert (result.output, result.outputs) == ("in\n", {"out/put": b"\xff\0"})


async def test_a_worktree_follows_added_removed_and_retyped_paths(tmp_path):
    runner = make_runner(write(tmp_path / "project", {"a/b": "1", "c": "2"}), Unconfined())
    base = runner.snapshot.tree
    other = runner.store.write(base, {"a/b": None, "c": None})
    other = runner.store.write(other, {"a": b"3", "c/d": b"4"})
    look = "grep -r . --exclude-dir=.git | sort; git status -s"
    for tree, expected in [(base, "a/b:1\nc:2\n"), (other, "a:3\nc/d:4\n")] * 2:
        assert (await run(runner, look, tree=tree)).output == expected


async def test_very_deep_leftovers_are_removed_and_close_removes_the_worktrees(tmp_path):
    runner = make_runner(write(tmp_path / "project", {"a": ""}), home=tmp_path / "home")
    dig = f"for i in $(seq 30); do mkdir {'d' * 200}; cd -P {'d' * 200}; done"
    for _ in range(2):
        assert (await run(runner, f"ls; {dig} 2>/dev/null")).output == "a\n"
    runner.close()
    assert list((tmp_path / "home/scratch").iterdir()) == []


async def test_a_path_that_the_command_names_is_not_shown_for_that(tmp_path):
    other = write(tmp_path / "other", {"bin/tool": "#!/bin/sh\n", "lib/private": "private"})
    (other / "bin/tool").chmod(0o755)
    runner = make_runner(write(tmp_path / "project", {"a": ""}))
    assert (await run(runner, f"({other}/bin/tool; cat {other}/lib/private) 2>&-")).output == ""


def test_a_mount_that_does_not_exist_is_refused(tmp_path):
    with pytest.raises(ConfigError, match=r"--mount .*missing: there is no such"):
        make_runner(write(tmp_path / "project", {"a": ""}), mounts=[tmp_path / "missing"])
