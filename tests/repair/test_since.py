"""`--since`, on real histories, with real checks and a scripted model."""

import asyncio
import shutil
import sys

import pytest

import mullover
from mullover.core.errors import ConfigError
from mullover.repair.old_commits import OldCommits
from mullover.report import terminal
from mullover.report.findings import Findings
from tests.support.bugs import FILES, FIX, FIXED, repair, strong
from tests.support.projects import contents, git, repository, write
from tests.support.scripted import calls, prompt

GOOD, BAD = FIXED["prices.py"], FILES["prices.py"]
TESTS = {"test_prices.py": FILES["test_prices.py"]}
SCRIPT = {"check.py": "from prices import total\nassert total(100) == 120\n"}
QUICK = f"{sys.executable} -S check.py"
"""A check with only an exit status, which starts much faster than pytest."""


def history(tmp_path, versions, today=SCRIPT):
    """A commit for each version of prices.py, the first tagged v0. The tests are not committed."""
    root = write(tmp_path / "project", today)
    git(root, "init", "-q", "-b", "main")
    stream = ""
    for number, text in enumerate(versions):
        message = f"Change {number}\n\nWhy {number}."
        stream += f"commit refs/heads/main\ncommitter Tester <a@example.invalid> {number} +0000\n"
        stream += f"data {len(message)}\n{message}\n"
        for path, content in {"prices.py": text, "VERSION": str(number)}.items():
            stream += f"M 644 inline {path}\ndata {len(content)}\n{content}\n"
    git(root, "fast-import", "--quiet", stdin=stream.encode())
    git(root, "reset", "-q", "--hard")
    git(root, "tag", "v0", f"HEAD~{len(versions) - 1}")
    return root


def commit(root, message, files):
    git(write(root, files), "add", *files)
    git(root, "commit", "-qm", message)


def since(root, model=None, rev="v0", **options):
    return repair(root, model or strong(FIX), **{"since": rev, "check": QUICK, **options})


@pytest.fixture
def tested(monkeypatch):
    """The commits that were really run, to the end."""
    commits, real = [], OldCommits.test

    async def spy(self, commit):
        step = await real(self, commit)
        commits.append(commit)
        return step

    monkeypatch.setattr(OldCommits, "test", spy)
    return commits


async def test_the_culprit_among_200_commits_is_found_past_those_that_do_not_run(tmp_path):
    versions = [GOOD] * 137 + [BAD] * 64
    versions[97:103] = ["def total(:\n"] * 6
    versions[148:153] = [BAD.replace("tax(cents)\n", "tax(cent)\n")] * 5
    root = history(tmp_path, versions, TESTS)
    before, times = contents(root), {p: p.stat().st_mtime_ns for p in root.rglob("*")}
    result = await repair(root, model := strong(FIX), since="v0")

    culprit = result.details["culprit"]
    assert culprit["commit"] == git(root, "rev-parse", "HEAD~63").strip()
    assert (culprit["author"], culprit["date"], culprit["untested"]) == ("Tester", "1970-01-01", [])
    assert culprit["steps"] <= 8
    report = terminal.report(Findings(result)).plain
    assert f"The failure began with {culprit['commit'][:10]}" in report
    assert culprit["skipped"] >= 2
    assert "Change 137\n\nWhy 137." in prompt(model.requests[0])
    assert "-    return cents // 5\n+    return cents // 4" in prompt(model.requests[0])
    assert (result.verification, result.usage.calls) == ("verified", 1)
    assert (contents(root), {p: p.stat().st_mtime_ns for p in root.rglob("*")}) == (before, times)

    shutil.rmtree(root)
    assert await mullover.replay(result.run_id) == result


async def test_old_commits_get_todays_tests_and_keep_untracked_files(tmp_path):
    root = repository(tmp_path, {"prices.py": GOOD, "tests/check.py": "", "conftest.py": "1 / 0"})
    commit(root, "Break", {"prices.py": BAD})
    test = "import local\n" + SCRIPT["check.py"]
    commit(root, "Test", {"tests/check.py": test, "conftest.py": ""})
    write(root, {"local.py": ""})
    check = f"{sys.executable} -S -c 'import conftest, tests.check'"
    result = await since(root, rev="HEAD~2", check=check)
    assert result.details["culprit"]["message"] == "Break"


@pytest.mark.parametrize("rev", ["v0", "HEAD"])
async def test_uncommitted_changes_can_be_the_culprit(tmp_path, rev):
    root = write(history(tmp_path, [GOOD] * 3), {"prices.py": BAD})
    result = await since(root, model := strong(FIX), rev)
    assert result.details["culprit"]["commit"] is None
    assert "+    return cents // 4" in result.details["culprit"]["diff"]
    assert "began with the uncommitted changes" in prompt(model.requests[0])


@pytest.mark.parametrize("fork", ["HEAD~1", "HEAD~3"])
async def test_the_culprit_is_found_in_a_branch_that_began_before_or_after_rev(tmp_path, fork):
    root = history(tmp_path, [GOOD] * 4)
    git(root, "tag", "good", "HEAD~2")
    git(root, "checkout", "-qb", "side", fork)
    for message, files in [("A", {"a": ""}), ("Break", {"prices.py": BAD}), ("B", {"b": ""})]:
        commit(root, message, files)
    git(root, "checkout", "-q", "main")
    git(root, "merge", "-qm", "Merge", "side")
    assert (await since(root, rev="good")).details["culprit"]["message"] == "Break"


async def test_a_merge_that_brings_back_an_old_bug_is_the_culprit(tmp_path):
    root = history(tmp_path, [BAD, GOOD, GOOD])
    git(root, "checkout", "-qb", "side", "v0")
    commit(root, "Innocent", {"a": ""})
    git(root, "checkout", "-q", "main")
    git(root, "merge", "-q", "--no-commit", "side")
    commit(root, "Merge", {"prices.py": BAD})
    culprit = (await since(root, rev="HEAD~2")).details["culprit"]
    assert culprit["message"] == "Merge"
    assert "+    return cents // 4" in culprit["diff"]


async def test_a_culprit_that_does_not_run_is_reported_as_a_range(tmp_path):
    root = history(tmp_path, [GOOD, GOOD, "import gone\n", BAD, BAD])
    result = await since(root, model := strong(FIX))
    culprit = result.details["culprit"]
    assert [culprit["commit"], *culprit["untested"]] == git(root, "rev-list", "HEAD~1").split()[:2]
    assert "-    return cents // 5" in culprit["diff"]
    assert "or in the 1 untested commit before it" in prompt(model.requests[0])
    assert any("could not test 1 commit" in warning for warning in result.warnings)


async def test_if_no_commit_runs_the_repair_goes_on_with_a_warning(tmp_path):
    result = await since(history(tmp_path, ["import gone\n"] * 3 + [BAD]))
    assert (result.verification, "culprit" in result.details) == ("verified", False)
    assert any("it fails with ModuleNotFoundError" in warning for warning in result.warnings)


async def test_a_large_culprit_is_shown_in_part_with_the_suspects_first_and_no_secret(tmp_path):
    root = history(tmp_path, [GOOD], SCRIPT | {".gitignore": "local.ini"})
    write(root, {"local.ini": "password = hunter2\n"})
    bulk = {f"docs/{n}.txt": "a line\n" * 200 for n in range(30)}
    commit(root, "Use hunter2. " * 500, bulk | {"prices.py": BAD, ".env": "A=sesame"})
    culprit = (await since(root)).details["culprit"]
    assert culprit["diff"].startswith("--- a/prices.py")
    assert "more files: docs/" in culprit["diff"]
    assert len(culprit["diff"] + culprit["message"]) < 4000
    assert not [word for word in ("hunter2", "sesame") if word in str(culprit)]


@pytest.mark.parametrize("reply", ["banana", calls(("give_up", {"reason": "No."}))])
async def test_the_culprit_is_reported_without_a_fix(tmp_path, reply):
    budget = mullover.Budget(max_calls=1)
    result = await since(history(tmp_path, [GOOD, BAD]), strong(reply), budget=budget)
    assert (result.patch, result.details["culprit"]["message"][:8]) == (None, "Change 1")


async def test_a_resumed_run_repeats_no_step_and_ignores_later_commits(tmp_path, tested):
    root, ids = history(tmp_path, [GOOD] * 20 + [BAD] * 11), []

    def stop_at_the_third_step(event):
        ids.append(event.run_id)
        if len(tested) == 2:
            running.cancel()

    running = asyncio.create_task(since(root, on_event=stop_at_the_third_step))
    with pytest.raises(asyncio.CancelledError):
        await running
    assert len(tested) == 2
    commit(root, "Later", {"prices.py": "gone"})
    git(root, "tag", "-f", "v0", "HEAD")

    culprit = (await mullover.resume(ids[0], models=strong(FIX))).details["culprit"]
    assert culprit["message"].startswith("Change 20")
    assert len(tested) == len(set(tested)) == culprit["steps"]


async def test_the_time_limit_ends_a_step(tmp_path, tested):
    root = history(tmp_path, ["import time; time.sleep(600)\n", BAD])
    options = {"check_timeout": 600, "budget": mullover.Budget(max_time=8)}
    result = await since(root, model := strong(FIX), **options)
    assert (result.stop_reason, tested, model.requests) == ("deadline", [], [])


@pytest.mark.parametrize("rev", ["v0", "HEAD"])
async def test_a_rev_that_fails_too_is_refused_before_any_call(tmp_path, rev):
    with pytest.raises(ConfigError, match=r"fails there too.*earlier commit"):
        await since(history(tmp_path, [BAD] * 3), model := strong(FIX), rev)
    assert not model.requests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rev": "v9"}, "knows no such commit"),
        ({"rev": "HEAD:prices.py"}, "knows no such commit"),
        ({"rev": "v0..HEAD"}, "knows no such commit"),
        ({"rev": "side"}, r"not an ancestor of HEAD. Try \w{10}"),
        ({"rev": "--output=x"}, "no revision"),
        ({"rev": "^v0"}, "no revision"),
        ({"rev": "v0\0"}, "no revision"),
        ({"rev": ""}, "no revision"),
        ({"check": None}, "needs --check"),
        ({"reproduce": True}, "without --reproduce"),
        ({"technique": "tree"}, "technique repair"),
        ({"task": "refactor"}, "fixing a bug"),
    ],
)
async def test_bad_input_is_refused(tmp_path, options, message):
    root = history(tmp_path, [GOOD, BAD])
    git(root, "branch", "side", git(root, "commit-tree", "-m.", "-p", "v0", "v0^{tree}").strip())
    with pytest.raises(ConfigError, match=message):
        await since(root, **options)


async def test_a_folder_without_git_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="no git history"):
        await since(write(tmp_path, FILES))


async def test_a_shallow_clone_is_searched_as_far_as_it_goes(tmp_path):
    origin = history(tmp_path, [GOOD] * 4 + [BAD] * 2)
    git(origin, "clone", "-q", "--no-local", "--depth=4", ".", str(root := tmp_path / "shallow"))
    result = await since(write(root, SCRIPT), rev="HEAD~3")
    assert result.details["culprit"]["message"].startswith("Change 4")
    with pytest.raises(ConfigError, match="git fetch --unshallow"):
        await since(root, rev="HEAD~4")


async def test_a_partial_clone_is_refused(tmp_path):
    git(root := history(tmp_path, [GOOD, BAD]), "config", "remote.origin.promisor", "true")
    with pytest.raises(ConfigError, match="partial clone"):
        await since(root)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
async def test_a_commit_that_does_not_compile_is_skipped(tmp_path):
    test = '#include "tax.c"\nint main(void) { return tax(100) != 20; }\n'
    code = "int tax(int cents) { return cents / %s; }\n"
    root = repository(tmp_path, {"tax.c": code % 5, "test_tax.c": test})
    for message, rate in [("Slip", "five"), ("Mend", "(5)"), ("Break", 4)]:
        commit(root, message, {"tax.c": code % rate})
    model = strong(calls(("give_up", {"reason": "No."})))
    culprit = (await since(root, model, "HEAD~3", check="cc test_tax.c && ./a.out")).details[
        "culprit"
    ]
    assert (culprit["message"], culprit["skipped"]) == ("Break", 1)


async def test_a_models_command_sees_the_history(tmp_path):
    look = calls(("run", {"command": "git log --format=%s -- prices.py"}))
    await repair(history(tmp_path, [GOOD, GOOD, BAD]), model := strong(look, FIX), check=QUICK)
    assert model.requests[1].messages[-1].content == "Change 2\nChange 0"
