"""`apply`: where it writes, what it warns of, and its commits."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

import mullover
from mullover.api.outcome import store_result
from mullover.core.check import Doubt
from mullover.runtime.runs import RunFolder
from tests.support.bugs import FILES, FIX, FIXED, editing, strong
from tests.support.projects import contents, git, repository, write
from tests.support.scripted import calls
from tests.support.terminal import run, start

MIDDLE = "".join(f"# {n}\n" for n in range(9))
PRICES, MENDED = (f"{files['prices.py']}{MIDDLE}" for files in (FILES, FIXED))
SUBJECT = "Fix tax: the rate is wrong"


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    write(Path.home(), {".gitconfig": "[user]\nname = Own Name\nemail = own@example.invalid\n"})
    root = repository(tmp_path / "project", {"prices.py": PRICES, "notes": "1\n", "sub/a": ""})
    git(root, "branch", "-M", "main")
    monkeypatch.chdir(root)
    return root


def solve(reply=FIX):
    """Store a run on the current folder, with the cheapest of checks."""
    options = {"task": "debug", "check": "grep -q '// 5' prices.py", "repeat": 1, "sandbox": "none"}
    result = mullover.solve_sync("totals are too high", models=strong(reply), **options)
    assert result.verification == "verified"
    return result


def state(root):
    """All that a user could notice."""
    asked = ("rev-parse --symbolic-full-name HEAD", "show-ref --head", "ls-files -sv", "status -s")
    files = {name: data for name, data in contents(root).items() if not name.startswith(".git/")}
    return files, [git(root, *words.split()) for words in asked]


def changed_lines(root, *words):
    lines = git(root, *words, "-U0").splitlines()
    return [line for line in lines if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]


def hook(root, name, script):
    write(root, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (root / ".git/hooks" / name).chmod(0o755)


THE_PATCH = ["-    return cents // 4", "+    return cents // 5"]


def test_a_commit_has_the_patch_its_new_test_a_message_and_the_users_identity_and_hooks(root):
    cause = "The rate is wrong. #1 of the rules says a fifth."
    solve(calls(editing("// 4", "// 5", cause=cause), editing("", "assert 1\n", "test_tax.py")))
    hook(root, "commit-msg", 'printf "\\nChecked: yes\\n" >> "$1"')
    before = contents(root)
    assert f"Would commit on main: {SUBJECT}\n" in run("apply", "--commit", "--dry-run").out
    assert contents(root) == before

    done = run("apply", "--commit", "--json")
    assert done.json == {
        "run_id": mullover.api.latest(),
        "files": [str(root / "prices.py"), str(root / "test_tax.py")],
        "dry_run": False,
        "folder": str(root),
        "commit": git(root, "rev-parse", "HEAD").strip(),
        "branch": "main",
        "subject": SUBJECT,
        "warnings": [],
    }
    shown = git(root, "show", "--name-only", "--format=%an, %cn%n%B")
    message = f"{SUBJECT}\n\n{cause}\n\nThe check passes with this patch.\n\nChecked: yes\n"
    assert shown == f"Own Name, Own Name\n{message}\n\nprices.py\ntest_tax.py\n"
    assert git(root, "status", "-s") == ""

    before = state(root)
    assert "HEAD holds the patch already" in run("apply", "--branch", "again").out
    assert state(root) == before


@pytest.mark.parametrize("when", ["before the run", "after the run"])
def test_staged_and_unstaged_work_stays_even_in_the_patched_file(root, when):
    if when == "after the run":
        solve()
    write(root, {"prices.py": PRICES.replace("# 2", "# staged"), "notes": "2\n", "added": "a\n"})
    git(root, "add", "-A")
    mine = PRICES.replace("# 2", "# staged").replace("# 7", "# unstaged")
    write(root, {"prices.py": mine, "notes": "3\n", "untracked": "u\n"})
    if when == "before the run":
        solve()
    asked = (["diff"], ["diff", "--cached"])
    before = [changed_lines(root, *words) for words in asked], git(root, "status", "-s")

    done = run("apply", "--commit")
    assert changed_lines(root, "show") == THE_PATCH
    assert ([changed_lines(root, *words) for words in asked], git(root, "status", "-s")) == before
    assert (root / "prices.py").read_text() == mine.replace("// 4", "// 5")
    warning = "your uncommitted work in" if when == "before the run" else "these files:"
    assert (done.status, done.err.count("Warning")) == (0, 1)
    assert f"{warning} added, notes, prices.py and 1 more" in done.err


def test_a_patch_that_was_applied_first_is_committed_on_a_new_branch(root):
    solve()
    first = git(root, "rev-parse", "main")
    assert run("apply").status == 0
    assert f"on fix/tax: {SUBJECT}" in run("apply", "--branch", "fix/tax").out
    assert git(root, "rev-parse", "main") == git(root, "rev-parse", "HEAD~") == first
    assert git(root, "status", "-sb") == "## fix/tax\n"
    git(root, "switch", "-")
    assert (root / "prices.py").read_text() == PRICES


@pytest.mark.parametrize(("head", "flag"), [("main", "--commit"), ("--detach", "--branch=fix")])
def test_a_hook_that_fails_or_adds_other_work_leaves_everything_as_it_was(root, head, flag):
    solve(calls(editing("// 4", "// 5"), editing("", "new\n", "deep/new")))
    git(root, "switch", "-q", head)
    write(root, {"notes": "staged\n"})
    git(root, "add", "notes")
    write(root, {"prices.py": f"{PRICES}# mine\n"})
    before = state(root)
    for script, words in {
        "echo 'line too long' >&2; exit 1": "line too long",
        "git add prices.py": "changes in prices.py that are not the patch's",
        "git add notes": "changes in notes that are not the patch's",
    }.items():
        hook(root, "pre-commit", script)
        done = run("apply", flag)
        assert (done.status, words in done.err, done.out) == (1, True, "")
        assert state(root) == before


def test_what_is_saved_while_a_failing_hook_runs_is_not_lost(root):
    solve(calls(editing("// 4", "// 5"), editing("", "new\n", "new")))
    hook(root, "pre-commit", "echo '# mine' >> prices.py; exit 1")
    assert "nothing was changed" in run("apply", "--commit").err
    assert git(root, "status", "-s") == " M prices.py\n"
    assert changed_lines(root, "diff") == ["+# mine"]

    hook(root, "pre-commit", "echo mine >> new; echo 'too long' >&2; exit 1")
    done = run("apply", "--commit")
    assert (done.status, "taken out of new" in done.err, "too long" in done.err) == (1, True, True)
    assert "nothing was changed" not in done.err
    assert ((root / "new").read_text(), changed_lines(root, "diff")) == ("new\nmine\n", ["+# mine"])


@pytest.mark.parametrize("name", ["pre-commit", "post-commit"])
def test_ctrl_c_during_a_hook_is_rolled_back(root, name):
    solve()
    hook(root, name, "kill -INT $PPID")
    before = state(root)
    with start("apply", "--branch", "fix") as process:
        assert b"Traceback" not in process.communicate()[1]
    assert (process.returncode, state(root)) == (130, before)


def test_a_formatter_may_rewrite_the_patched_file_and_the_verdict_then_lapses(root):
    solve()
    hook(root, "pre-commit", "echo '# formatted' >> prices.py; git add '*.py'")
    assert "prices.py changed since the run" in run("apply", "--commit").err
    assert changed_lines(root, "show") == [*THE_PATCH, "+# formatted"]
    assert git(root, "status", "-s") == ""


def test_in_a_linked_worktree_on_a_detached_head(root, tmp_path, monkeypatch):
    git(root, "worktree", "add", "-q", "--detach", linked := tmp_path / "linked: 한글")
    monkeypatch.chdir(linked)
    solve()
    hook(root, "post-commit", f"pwd > {tmp_path}/ran")
    before = state(root)
    done = run("apply", "--commit")
    assert ("on a detached HEAD" in done.out, "no branch holds" in done.err) == (True, True)
    assert (changed_lines(linked, "show"), git(linked, "status", "-s")) == (THE_PATCH, "")
    assert (tmp_path / "ran").read_text() == f"{linked}\n"
    assert state(root) == before


def test_line_ends_are_converted_and_hidden_edits_stay_hidden(root):
    git(root, "config", "core.autocrlf", "true")
    git(root, "update-index", "--skip-worktree", "prices.py")
    write(root, {"prices.py": f"{PRICES}# mine\n".replace("\n", "\r\n")})
    solve(calls(editing("// 4", "// 5"), ("move", {"path": "notes", "to": "sub/notes"})))
    assert run("apply", "--commit").status == 0
    assert git(root, "show", "HEAD:prices.py") == MENDED
    assert git(root, "ls-tree", "-r", "--name-only", "HEAD") == "prices.py\nsub/a\nsub/notes\n"
    assert (root / "prices.py").read_bytes().decode() == f"{MENDED}# mine\n".replace("\n", "\r\n")
    assert git(root, "status", "-s") == ""


def test_what_prevents_a_commit_is_named_and_changes_nothing(root, monkeypatch):
    solve(calls(editing("// 4", "// 5"), editing("", "new\n", "sub/new")))

    def refused(status, words, *flags):
        before = contents(root)
        done = run("apply", *(flags or ["--commit"]))
        assert (done.status, words in done.err) == (status, True), done.err
        assert contents(root) == before

    for name in ("", "a b", "a..b", "HEAD", "-x", "@{-1}", "a//b", "/a"):
        refused(2, "no such name", f"--branch={name}")
    for name in ("main", "main/fix"):
        refused(2, "the branch main exists", "--branch", name)
    for name, words in {
        "MERGE_HEAD": "A merge",
        "rebase-merge": "A rebase",
        "index.lock": "Another git",
    }.items():
        (marker := root / ".git" / name).write_text(git(root, "rev-parse", "HEAD"))
        refused(1, words)
        marker.unlink()

    git(root, "init", "-q", "sub")
    refused(1, "sub, which is a repository of its own")
    shutil.rmtree(root / "sub/.git")

    write(root, {"prices.py": PRICES.replace("// 4", "// 9")})
    git(root, "add", "prices.py")
    write(root, {"prices.py": PRICES})
    refused(1, "cannot be told apart from other changes to prices.py")
    git(root, "commit", "-qm", "Another rate")
    refused(1, "cannot be told apart")

    write(Path.home(), {".gitconfig": "[user]\nuseConfigOnly = true\n"})
    refused(2, "who you are")
    git(root, "checkout", "-q", "--orphan", "unborn")
    refused(1, "no commit yet")
    shutil.rmtree(root / ".git")
    refused(2, "not in a git repository")
    monkeypatch.setenv("PATH", "")
    refused(2, "git was not found")


def test_it_names_the_folder_and_repo_picks_another(root, tmp_path, monkeypatch):
    run_id, copy = solve().run_id, shutil.copytree(root, tmp_path / "copy")
    assert run("apply", "--dry-run").err == f"In {root}:\n"
    monkeypatch.chdir(copy / "sub")
    done = run("apply", run_id, "--dry-run")
    assert done.out == f"Would change {root}/prices.py\n"
    assert f"goes to {root}, where the run was made" in done.err

    done = run("apply", run_id, "--repo", ".", "--commit")
    assert (done.err, changed_lines(copy, "show")) == (f"In {copy}:\n", THE_PATCH)
    assert (root / "prices.py").read_text() == PRICES

    outer = repository(tmp_path / "outer", {"vendor/shop/prices.py": PRICES})
    assert run("apply", run_id, "--repo", outer / "vendor/shop", "--commit").status == 0
    assert (changed_lines(outer, "show"), git(outer, "status", "-s")) == (THE_PATCH, "")
    assert "has none of the files" in run("apply", run_id, "--repo", outer).err
    assert "no such folder" in run("apply", run_id, "--repo", "absent").err
    shutil.rmtree(root)
    assert "which is gone" in run("apply", run_id).err
    assert not root.exists()


def test_it_warns_of_doubts_and_of_files_that_changed_since_the_verdict(root):
    result = solve()
    assert "Warning" not in run("apply", "--dry-run").err
    doubt = Doubt(kind="regression", text="tax(1.5) now raises.", evidence="tax(1.5)")
    with closing(RunFolder.find(result.run_id).journal(write=True)) as journal:
        store_result(journal, result.model_copy(update={"doubts": (doubt,)}))
    write(root, {"conftest.py": ""})
    (root / "notes").unlink()
    done = run("apply", "--quiet")
    assert (done.status, done.out, (root / "prices.py").read_text()) == (0, "", MENDED)
    assert "Warning: Doubt (regression): tax(1.5) now raises.\n" in done.err
    assert "no longer covers these files: conftest.py, notes changed" in done.err
