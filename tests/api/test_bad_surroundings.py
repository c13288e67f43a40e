"""A repository that git refuses, usage that cannot be true, and a kill before the run began."""

import os
import shutil
import signal

import pytest

import mullover
from mullover import Budget, ConfigError, ModelReply, Price
from mullover.api import archive
from mullover.runtime.runs import RunFolder, home
from tests.support.projects import repository, write
from tests.support.scripted import Scripted, obliging
from tests.support.stub_server import ChatStub
from tests.support.terminal import run, start


def wrap_git(folder, monkeypatch, line):
    """Put a git on PATH that first runs this line of shell."""
    write(folder, {"git": f'#!/bin/sh\n{line}\nexec {shutil.which("git")} "$@"\n'})
    (folder / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("owner", "dubious ownership.*safe.directory"), ("config", "bad config line")],
)
async def test_a_repository_that_git_refuses_gives_gits_error(tmp_path, monkeypatch, fault, words):
    monkeypatch.chdir(repository(tmp_path / "project", {"a": "", "sub/b": ""}) / "sub")
    if fault == "owner":
        wrap_git(tmp_path / "bin", monkeypatch, "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
    else:
        write(tmp_path, {"project/.git/config": "[core"})
    model = Scripted(obliging)
    for options in ({}, {"check": "false"}, {"check": "false", "since": "HEAD"}):
        with pytest.raises(ConfigError, match=words):
            await mullover.solve("It fails", task="debug", models=model, **options)
    assert not model.requests
    assert (await mullover.solve("Why?", technique="direct", models=model)).answer


async def test_safe_directory_may_be_given_in_the_environment(tmp_path, monkeypatch):
    root = repository(tmp_path / "project", {"a": ""})
    wrap_git(tmp_path / "bin", monkeypatch, "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
    write(tmp_path, {"config": "[safe]\ndirectory = *\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    result = await mullover.solve("Why?", technique="direct", repo=root, models=Scripted(obliging))
    assert result.answer


async def usage_of(**counts):
    model = Scripted(
        lambda _: ModelReply(text="Answer: 4", **counts), price=Price(input=1, output=1)
    )
    budget = Budget(max_tokens=50_000)
    return (await mullover.solve("2 + 2?", technique="direct", models=model, budget=budget)).usage


@pytest.mark.parametrize("number", [-1, 10**20])
async def test_usage_that_cannot_be_true_counts_as_missing(number):
    missing, true = await usage_of(), {"input_tokens": 7, "output_tokens": 3}
    assert (missing.estimated, missing.output_tokens) == (True, 3)
    for name in true:
        assert await usage_of(**true | {name: number}, cost_usd=0) == missing
    for name in ("cached_tokens", "reasoning_tokens", "cost_usd"):
        assert await usage_of(**true, **{name: number}) == await usage_of(**true)


def test_a_run_killed_during_its_first_snapshot_is_removed_but_not_before(tmp_path, monkeypatch):
    root, pipe = repository(tmp_path / "project", {"a": ""}), tmp_path / "pipe"
    os.mkfifo(pipe)
    wait = f'case "$*" in *update-index*) read -r line < {pipe}; exit 1;; esac'
    wrap_git(tmp_path / "bin", monkeypatch, wait)
    scratch = write(tmp_path / "tmp", {})
    with (
        ChatStub() as stub,
        start("debug", "It fails", "--repo", root, "-m", stub.spec, TMPDIR=str(scratch)) as process,
        pipe.open("w"),
    ):
        assert archive.remove_older_than(0, dry_run=False) == []
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert list(RunFolder.all()) == []
    write(home() / "runs", {"notes/mine": ""})
    assert "Removed 0 runs" in run("runs", "--remove-older-than", 1).err
    assert "Removed 1 run." in run("runs", "--remove-older-than", 0).err
    assert [path.name for path in (home() / "runs").iterdir()] == ["notes"]
    assert list(scratch.iterdir()) == []
