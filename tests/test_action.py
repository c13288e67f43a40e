"""The GitHub Action's steps, run as a runner would run them, and the pre-commit hook."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from tests.support.bugs import FILES, FIXED, RIGHT, engineer
from tests.support.projects import PYTEST, git, repository, write
from tests.support.stub_server import ChatStub
from tests.support.terminal import served

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SCRIPTS = [step for step in ACTION["runs"]["steps"] if "run" in step]
RECIPES = re.findall(r"^```yaml\n(name:.*?)^```", (ROOT / "docs/ci.md").read_text(), re.M | re.S)
TITLE = '--help "; touch owned; $(touch owned) `touch owned`\n::error::forged'


class Job(NamedTuple):
    status: int
    log: str
    summary: str
    outputs: dict


@pytest.fixture
def programs(tmp_path):
    """The Action's environment, as if an earlier step had installed it: that needs a network."""
    launcher = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m mullover "$@"\n'
    folder = write(tmp_path / "mullover-venv/bin", {"mullover": launcher})
    (folder / "mullover").chmod(0o755)
    return folder


@pytest.fixture
def action(tmp_path, programs):
    def run(**given):
        inputs = {name: one.get("default") for name, one in ACTION["inputs"].items()}
        inputs |= {"check": PYTEST, "args": "--repeat=1\r\n\n"} | given
        context = {f"inputs.{name}": value for name, value in inputs.items()}
        context["steps.python.outputs.python-path"] = sys.executable

        def filled(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)

        write(tmp_path, {"output": "", "summary": ""})
        runner = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(tmp_path / "output"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
            "RUNNER_TEMP": str(tmp_path),
        }
        for step in SCRIPTS:
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", filled(step["run"])],
                cwd=filled(step.get("working-directory", ".")),
                env=os.environ | runner | {k: filled(v) for k, v in step["env"].items()},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            if done.returncode:
                break
        outputs = dict(line.split("=") for line in (tmp_path / "output").read_text().splitlines())
        return Job(done.returncode, done.stdout, (tmp_path / "summary").read_text(), outputs)

    return run


@pytest.fixture
def stub():
    with ChatStub(served(engineer(lambda request: RIGHT))) as stub:
        yield stub


def pull_request(before, after):
    git(write(repository(Path.cwd(), before), after), "commit", "-qam", "Change the rate")


def test_a_failing_repository_gets_a_fix_and_a_title_stays_text(action, stub):
    root = repository(Path.cwd(), FILES)
    job = action(command="debug", model=stub.spec, symptom=TITLE)
    assert (job.status, job.outputs["verified"]) == (0, "true"), job.log
    assert "+    return cents // 5" in job.summary
    assert git(root, "status", "--porcelain") == ""
    assert TITLE in stub.requests[0]["messages"][1]["content"]
    first, *_, last = job.log.splitlines()
    assert last == f"::{re.fullmatch('::stop-commands::([0-9a-f]{32})', first)[1]}::"

    artifact = Path(job.outputs["folder"])
    assert json.loads((artifact / "result.json").read_text())["verification"] == "verified"
    assert (artifact / "report.html").stat().st_size
    git(root, "apply", artifact / "fix.patch")
    assert Path("prices.py").read_text() == FIXED["prices.py"]


def test_a_passing_repository_costs_nothing_and_gets_no_patch(action, stub):
    repository(Path.cwd(), FIXED)
    job = action(command="debug", model=stub.spec)
    assert (job.status, job.outputs["verified"], stub.requests) == (2, "false", [])
    assert "The check passes already" in job.summary
    assert not Path(job.outputs["folder"], "fix.patch").exists()


@pytest.mark.parametrize(
    ("before", "after", "status", "verified"),
    [(FILES, FIXED, 0, "true"), (FIXED, FILES, 1, "false")],
)
def test_a_pull_request_is_verified(action, before, after, status, verified):
    pull_request(before, after)
    job = action(command="verify", symptom=TITLE)
    assert (job.status, job.outputs["verified"]) == (status, verified), job.log
    assert "test_total" in job.summary.replace("\\", "")
    assert not Path("owned").exists()


@pytest.mark.parametrize(
    ("inputs", "cure"),
    [({"command": "apply"}, "'command'"), ({"command": "debug"}, "'model'"), ({}, "'fetch-depth'")],
)
def test_a_wrong_input_names_its_cure(action, inputs, cure):
    repository(Path.cwd(), FILES)
    job = action(**{"command": "verify"} | inputs)
    assert job.status == 2
    assert re.fullmatch(f"::error::.*{cure}.*\n", job.log)


def test_an_error_before_any_run_reaches_the_summary(action, stub):
    job = action(command="debug", model=stub.spec, args="--max-cots=1")
    assert (job.status, job.outputs["verified"]) == (2, "false")
    assert "\n    Error: No such option: --max-cots" in job.summary


def test_no_expression_becomes_shell_code_and_no_recipe_can_write():
    assert [step for step in SCRIPTS if "${{" in step["run"]] == []
    assert [yaml.safe_load(text)["permissions"] for text in RECIPES] == [{"contents": "read"}] * 2


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_action_and_the_recipes_pass_actionlint():
    # It reads no more of an action than its metadata, so the steps go in as a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    texts = [steps, *(text.replace("OWNER/mullover@COMMIT", "./") for text in RECIPES)]
    files = {f".github/workflows/{number}.yml": text for number, text in enumerate(texts)}
    repository(Path.cwd(), files | {"action.yml": (ROOT / "action.yml").read_text()})
    linted = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_hook_stops_a_commit_that_breaks_the_check(programs, monkeypatch):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    command = shlex.join([*shlex.split(hook["entry"]), f"--check={PYTEST}", "--repeat=1"])
    root = repository(Path.cwd(), FIXED)
    write(root, {".git/hooks/pre-commit": f"#!/bin/sh\nexec {command}\n"})
    (root / ".git/hooks/pre-commit").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)

    git(root, "commit", "--allow-empty", "-m", "Change nothing")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        git(write(root, FILES), "commit", "-am", "Break the rate")
    assert b"test_total" in refusal.value.stderr
