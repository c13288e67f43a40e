"""`mullover verify`, on the command line, in Python and over MCP."""

import subprocess

import pytest
from mcp import Client

import mullover
from mullover.mcp.server import build
from mullover.verification.launch import Launcher
from mullover.workspace import diffs
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from tests.mcp.test_server import call
from tests.support.bugs import FILES, FIXED, REPRO, strong
from tests.support.projects import PYTEST, contents, git, repository, write
from tests.support.terminal import run

GREEN = FILES | {"test_prices.py": FILES["test_prices.py"].replace("== 120", "> 100")}
FIX = {"prices.py": FIXED["prices.py"]}


def verify(root, *words):
    return run("verify", *words, "--repo", root, "--check", PYTEST, "--repeat", 1)


def test_a_fix_with_a_new_test_is_shown_to_need_it_and_nothing_is_written(tmp_path):
    fixture = "import pytest\n\n\n@pytest.fixture\ndef till():\n    pass\n"
    tests = {"conftest.py": fixture, "test_tax.py": REPRO.replace("test_tax()", "test_tax(till)")}
    root = write(repository(tmp_path / "shop", GREEN), FIX | tests)
    before = contents(root)
    ran = verify(root)

    assert ran.status == 0
    assert "test_tax.py::test_tax fails without the fix and passes with it" in ran.out
    assert "inputs near those of the tests" in ran.out
    assert "mullover apply" not in ran.out + ran.err
    assert "only verified a diff" in run("apply").err
    assert contents(root) == before
    assert run("replay", ran.err.split()[1].rstrip(":")).out == ran.out


@pytest.mark.parametrize(
    "tests",
    [
        {"test_prices.py": GREEN["test_prices.py"]},
        {"pytest.ini": "[pytest]\naddopts = -k nothing\n"},
    ],
    ids=["weakened", "deselected"],
)
def test_a_diff_that_hides_an_old_test_is_doubted(tmp_path, tests):
    root = repository(tmp_path / "shop", FIXED)
    ran = verify(write(root, {"prices.py": FILES["prices.py"], **tests}), "--json")
    [doubt] = ran.json["doubts"]
    assert (ran.status, ran.json["verification"], doubt["kind"]) == (1, "verified", "weakened-test")
    assert "test_prices.py::test_total" in doubt["text"]
    assert "125 == 120" in doubt["evidence"]


@pytest.mark.parametrize(
    ("rate", "verification"), [("// 5", "verified"), ("// 3", "failed")], ids=["fixed", "unfixed"]
)
async def test_an_old_failure_is_left_aside_only_beside_a_fix(tmp_path, rate, verification):
    root = repository(tmp_path / "shop", FILES | {"test_old.py": "def test_old():\n    assert 0\n"})
    write(root, {"prices.py": FILES["prices.py"].replace("// 4", rate)})
    result = await mullover.verify(repo=root, check=PYTEST, repeat=1)
    aside = ["test_old.py::test_old"] if verification == "verified" else None
    assert (result.verification, result.details.get("already_failing")) == (verification, aside)


async def test_source_that_notices_the_runner_is_doubted_in_the_result(tmp_path):
    aware = "import sys\n" + FILES["prices.py"].replace("4", "(4 + ('pytest' in sys.argv[0]))")
    root = write(repository(tmp_path / "shop", FILES), {"prices.py": aware})
    result = await mullover.verify(repo=root, check=PYTEST, repeat=1)
    assert "runner-aware" in [doubt.kind for doubt in result.doubts]


async def test_an_added_test_must_pass(tmp_path):
    root = write(repository(tmp_path / "shop", GREEN), {"test_tax.py": REPRO})
    assert (await mullover.verify(repo=root, check=PYTEST, repeat=1)).verification == "failed"


@pytest.mark.parametrize(("allowed", "verification"), [(False, "failed"), (True, "verified")])
async def test_swapping_the_failing_case_in_the_source_is_no_fix(tmp_path, allowed, verification):
    source = "RATES = [20, {}]\n"
    tests = (
        "import pytest\nfrom rates import RATES\n\n\n@pytest.mark.parametrize('rate', RATES)\n"
        "def test_rate(rate):\n    assert rate > 0\n"
    )
    root = repository(tmp_path / "shop", {"rates.py": source.format(-5), "test_rates.py": tests})
    write(root, {"rates.py": source.format(7)})
    options = {"repeat": 1, "allow_test_edits": allowed}
    result = await mullover.verify(repo=root, check=PYTEST, **options)
    assert result.verification == verification
    assert ("removes the test test_rates.py::test_rate[-5]" in result.to_json()) != allowed


@pytest.mark.parametrize(("confirm", "verification"), [("true", "verified"), ("false", "failed")])
async def test_a_diff_of_tests_alone_must_pass_confirm(tmp_path, confirm, verification):
    root = write(repository(tmp_path / "shop", FIXED), {"test_tax.py": REPRO})
    result = await mullover.verify(repo=root, check="true", confirm=confirm, repeat=1)
    assert (result.verification, result.checks[-1].command) == (verification, confirm)


@pytest.mark.parametrize(
    ("diff", "repeat", "fresh"),
    [(FIX, 1, [True]), (FIX, 3, [False, False, True]), ({"test_tax.py": REPRO}, 2, [False, False])],
    ids=["once", "thrice", "tests alone"],
)
async def test_the_diff_is_run_as_often_as_repeat_says(tmp_path, monkeypatch, diff, repeat, fresh):
    runs, launch = [], Launcher.run

    async def noted(self, tree, timeout, **options):
        runs.append((tree, options.get("fresh", False)))
        return await launch(self, tree, timeout, **options)

    monkeypatch.setattr(Launcher, "run", noted)
    root = write(repository(tmp_path / "shop", FILES), diff)
    result = await mullover.verify(repo=root, check="true", repeat=repeat)
    assert result.verification == "verified"
    assert [is_fresh for tree, is_fresh in runs if tree == runs[0][0]] == fresh


async def test_a_models_test_that_breaks_the_patch_is_one_that_the_user_can_run(tmp_path):
    root = repository(tmp_path / "shop", FILES)
    write(root, {"prices.py": FILES["prices.py"].replace("cents // 4", "max(cents, 0) // 5")})
    tests = "from prices import tax\n\n\ndef test_keeps_refunds():\n    assert tax(-100) < 0\n"
    reply = {"path": "test_x.py", "content": tests, "command": f"{PYTEST} test_x.py"}
    result = await mullover.verify(repo=root, check=PYTEST, repeat=1, models=strong(reply))

    [doubt] = result.doubts
    assert "test_keeps_refunds passes without the patch and fails with it" in doubt.text
    ran = subprocess.run(["bash", "-c", doubt.evidence], cwd=root, capture_output=True, text=True)
    assert "1 failed" in ran.stdout


async def test_over_mcp_a_patch_needs_no_model(tmp_path):
    root = repository(tmp_path / "shop", FILES)
    cheat = FILES["prices.py"].replace("cents // 4", "20 if cents == 100 else cents // 4")
    patch = git(write(root, {"prices.py": cheat}), "diff")
    git(root, "checkout", ".")
    async with Client(build()) as client:
        result = await call(client, "verify", patch=patch, repo=str(root), check=PYTEST, repeat=1)
    assert (result["verification"], result["doubts"][0]["kind"]) == ("verified", "special-case")
    assert "git apply" not in result["next"]


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ((), "name an earlier commit with --base"),
        (("--base", "nowhere"), "git knows no such commit"),
        (("missing.diff",), "Cannot read the patch missing.diff"),
        (("prose",), "no unified diff"),
        (("empty",), "The patch is empty"),
        (("stale",), "The patch does not apply"),
    ],
)
def test_bad_input_names_its_cure_and_leaves_no_run(tmp_path, monkeypatch, words, cure):
    stale = "--- a/prices.py\n+++ b/prices.py\n@@ -1 +1 @@\n-other\n+code\n"
    monkeypatch.chdir(write(tmp_path / "here", {"prose": "Fix it.\n", "empty": "", "stale": stale}))
    ran = verify(repository(tmp_path / "shop", FILES), *words)
    assert (ran.status, cure in ran.err) == (2, True)
    assert run("runs", "--json").json["runs"] == []


def captured(root, tmp_path):
    store = ObjectStore(tmp_path / "store")
    return store, capture(root, store, home=tmp_path / "home")


def test_a_patch_as_people_save_it_gives_the_same_trees_also_once_it_is_applied(tmp_path):
    root = repository(tmp_path / "shop", FILES)
    store, old = captured(root, tmp_path)
    patch, new = git(write(root, FIX), "diff"), captured(root, tmp_path)[1]
    forms = [
        patch.encode(),
        patch.rstrip("\n").encode(),
        patch.replace("\n", "\r\n").encode("utf-8-sig"),
        patch.replace("\n", "\r\n").encode("utf-16"),
        git(root, "diff", "--color=always").encode(),
        git(root, "diff", "--no-prefix").encode(),
        f"Here is the fix:\n\n```diff\n{patch}```\n".encode(),
    ]
    for form in forms:
        assert diffs.trees_of(store, old.tree, form, "") == (old.tree, new.tree), form
    assert diffs.trees_of(store, new.tree, patch.encode(), "") == (old.tree, new.tree)


def test_the_base_is_where_the_branch_left_it_with_line_ends_as_checked_out(tmp_path):
    files = FILES | {".gitattributes": "*.txt eol=crlf\n", "a.txt": "a\r\n", "gone.py": "x = 1\n"}
    root = repository(tmp_path / "shop", files)
    git(root, "checkout", "-qb", "ahead")
    git(write(root, {"gone.py": "x = 2\n"}), "commit", "-qam", "Move on")
    git(root, "checkout", "-q", "-")
    git(write(root, FIX), "commit", "-qam", "Fix")
    (write(root, {"new.py": ""}) / "gone.py").unlink()

    store, now = captured(root, tmp_path)
    old = diffs.tree_at(store, now, "ahead")
    assert store.changed(old, now.tree) == ["gone.py", "new.py", "prices.py"]
    assert store.read(old, "gone.py") == b"x = 1\n"
