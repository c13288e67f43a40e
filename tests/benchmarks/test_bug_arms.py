"""The real-bug benchmark's arms, against a stub."""

import asyncio
import shutil
import sys
from dataclasses import replace

import pytest
import real_bugs
from arms.rows import Row
from arms.table import table
from bugs.building import built, git
from bugs.first_patch import first_patch
from bugs.plain_agent import by_agent, changes
from peers.seal import PEERS_PYTHON

import mullover
from tests.benchmarks import test_real_bugs
from tests.benchmarks.test_real_bugs import BUG, confined
from tests.support.stub_server import ChatStub, Reply

cache = test_real_bugs.cache
ROW = Row(
    problem="a",
    right=True,
    claimed=True,
    calls=1,
    input_tokens=90,
    output_tokens=10,
    final="",
    began=0,
    seconds=1,
    setup="",
)


def edit(old, new, **more):
    arguments = {"path": "stats.py", "search": old, "replace": new, **more}
    return Reply(None, tool_calls=[("edit", arguments)])


def shell(command):
    return Reply("Next.", tool_calls=[("bash", {"command": command})])


def cells(arms):
    head, _, *lines = (line.strip("| ").split(" | ") for line in table(arms, "").splitlines()[:-2])
    return [dict(zip(head, line, strict=True)) for line in lines]


@confined
async def test_one_attempt_ends_with_its_first_whole_patch_though_that_fails(cache, monkeypatch):
    monkeypatch.setenv("PATH", cache.search_path)
    replies = iter([edit("// len(values)", "// 7", more=True), edit("// 7", "* 7")])
    with built(BUG, "test", cache) as root, ChatStub(lambda _: next(replies)) as stub:
        keywords = {"problem": BUG.symptom, "check": BUG.check, "repo": root, "models": stub.spec}
        result = await asyncio.create_task(first_patch(**keywords))
    assert (len(stub.requests), result.usage.calls, result.verification) == (2, 2, "failed")
    assert "+    return sum(values) * 7" in result.patch


@confined
@pytest.mark.skipif(not PEERS_PYTHON.exists(), reason="needs `make peers`")
async def test_the_agent_runs_the_tests_and_its_unsubmitted_fix_counts(cache):
    commands = iter(["echo 'sed -i s,//,/, stats.py' >/tmp/fix", f"sh /tmp/fix; {BUG.check}"])
    arm = by_agent("test", mullover.Budget(max_tokens=2500), cache, small=False)

    def reply(_):
        return replace(shell(next(commands)), input_tokens=900, output_tokens=100)

    with ChatStub(reply) as stub:
        async with arm.start(stub.spec) as server:
            result = await arm.attempt(server, BUG)
    assert BUG.check in stub.requests[0]["messages"][1]["content"]
    assert (result.right, result.claimed, result.by_model) == (True, False, {"compat:stub": 2000})


def test_the_agents_diff_has_what_it_committed_and_created_but_no_caches(cache, tmp_path):
    with built(BUG, "test", cache) as root:
        history = shutil.copytree(root / ".git", tmp_path / "history")
        (root / "stats.py").write_text("")
        git(root, "-c", "user.name=a", "-c", "user.email=", "commit", "-qam", "Empty it")
        (root / "__pycache__").mkdir()
        for name in ("new.py", "__pycache__/stats.pyc"):
            (root / name).write_text("1\n")
        changed = [line for line in changes(root, history).splitlines() if line[:3] == "+++"]
    assert changed == ["+++ b/new.py", "+++ b/stats.py"]


def test_the_table_shows_each_models_tokens_apart():
    cheap = replace(ROW, by_model={"local": 100})
    escalated = replace(ROW, claimed=False, by_model={"local": 40, "strong": 60})
    (line,) = cells({"debug": [cheap, escalated]})
    assert (line["Tokens of `local`"], line["Tokens of `strong`"]) == ("70", "30")
    assert (line["Right"], line["Verified, no doubt"]) == ("2 of 2", "1")


@pytest.mark.parametrize(
    "words",
    ["-m local", "-m local:a/b --arms one-attempt", "-m compat:a@URL -- --escalate=local"],
)
def test_jobs_that_would_each_start_a_local_model_are_refused(words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["real_bugs.py", "--jobs", "2", *words.split()])
    with pytest.raises(SystemExit):
        real_bugs.parse()
    assert "Drop --jobs" in capsys.readouterr().err
