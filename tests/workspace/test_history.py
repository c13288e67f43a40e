"""The user's history, as a model's command sees it."""

import shutil

import pytest

from mullover.workspace.secrets import without_secrets
from tests.support.projects import contents, git, repository, write
from tests.support.sandboxes import TIERS, make_runner, run


@pytest.fixture
def root(tmp_path):
    root = repository(tmp_path / "a: 한글", {"a.txt": "one\n", "conf/.env": "TOKEN=old-one\n"})
    git(root, "tag", "-a", "v1", "-m", "First")
    write(root, {"a.txt": "one\ntwo\n", "conf/.env": "TOKEN=new-one\n"})
    git(root, "commit", "-qam", "Add two")
    return root


@pytest.mark.parametrize("tier", TIERS)
async def test_log_blame_and_show_work_and_change_nothing(root, tier):
    runner, before = make_runner(root, tier), contents(root)
    tree = runner.store.write(runner.snapshot.tree, {"a.txt": b"one\ntwo\nthree\n"})
    ask = (
        "git log --format=%s; git show v1:a.txt; git status -s;"
        "git blame --line-porcelain a.txt | grep -c '^summary \\(Start\\|Add two\\)'"
    )
    spoil = "git commit -qm Mine; git tag -d v1; git gc -q --prune=now"
    spoil += '; while read -r at; do rm -rf "$at"/*; done < .git/objects/info/alternates'
    for _ in range(2):
        result = await run(runner, f"{ask}; ({spoil}) >/dev/null 2>&1", tree=tree, history=True)
        assert result.output == "Add two\nStart\none\nM  a.txt\n2\n"
    assert contents(root) == before
    assert (await run(runner, "git log --all --format=%s")).output == "Snapshot\n"


@pytest.mark.parametrize("tier", TIERS)
async def test_remotes_hooks_settings_stashes_and_secret_files_are_not_shown(root, tier):
    git(root, "remote", "add", "origin", "https://me:private@example.invalid/a.git")
    git(root, "config", "alias.private", "log")
    write(root, {".git/hooks/pre-commit": "private", "a.txt": "private\n"})
    git(root, "stash")
    runner = make_runner(root, tier)
    tree = without_secrets(runner.store, runner.snapshot.tree, runner.snapshot.tree)
    look = (
        "git remote -v; git config -l; git log --all -p; git diff HEAD; git stash list;"
        'cat .git/hooks/*; while read -r at; do cat "$at"/../{config,hooks/*}; done'
        " < .git/objects/info/alternates"
    )
    output = (await run(runner, look, tree=tree, history=True)).output
    assert "+two" in output
    assert not [word for word in ("private", "old-one", "new-one") if word in output]


async def test_what_a_private_file_held_in_an_old_commit_is_masked(root):
    write(root, {"local.py": "PASSWORD = 'first-pw'\n", "gone.ini": "token = second-pw\n"})
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Leak")
    git(root, "rm", "-q", "local.py", "gone.ini", "conf/.env")
    git(root, "commit", "-qm", "Remove")
    write(root, {".gitignore": "local.py\n*.ini\n", "local.py": "PASSWORD = 'third-pw'\n"})
    look = "git show v1:conf/.env HEAD~:local.py HEAD~:gone.ini v1:a.txt; cat local.py"
    assert (await run(make_runner(root), look, history=True)).output.splitlines() == [
        *(f"[masked: {name}]" for name in (".env", "local.py", "gone.ini")),
        "one",
        "[masked: local.py]",
    ]


@pytest.mark.parametrize(
    ("command", "subjects"),
    [
        (("worktree", "add", "-q"), "Add two\nStart\n"),
        (("clone", "-q", "--shared", "."), "Add two\nStart\n"),
        (("clone", "-q", "--no-local", "--depth=1", "."), "Add two\n"),
    ],
)
async def test_other_kinds_of_checkout_have_their_history(root, tmp_path, command, subjects):
    git(root, *command, str(tmp_path / "other"))
    result = await run(make_runner(tmp_path / "other"), "git log --format=%s", history=True)
    assert result.output == subjects


async def test_without_a_history_there_is_one_commit(root):
    runner = make_runner(root)
    shutil.rmtree(root / ".git")
    assert (await run(runner, "git log --format=%s", history=True)).output == "Snapshot\n"
