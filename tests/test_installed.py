"""Installed outside the checkout, it does its main job. Only the dependencies are borrowed."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import bugs
from tests.support.projects import PYTEST, git, write
from tests.support.stub_server import ChatStub
from tests.support.terminal import served

ROOT = Path(__file__).parents[1]


def call(*words, **options):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ran = subprocess.run(list(map(str, words)), env=env, capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def files_under(package):
    files = (path for path in package.rglob("*") if path.is_file())
    return {path.relative_to(package) for path in files if "__pycache__" not in path.parts}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_fixes_a_bug(source, tmp_path):
    clone, place = tmp_path / "clone", tmp_path / "venv"
    shutil.copytree(ROOT / "src", clone / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    for words in (["init"], ["add", "-A"], ["commit", "-m", "All"]):
        git(clone, *words)
    venv.create(place, symlinks=True)
    [packages] = place.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    pip, offline = (place / "bin/python", "-m", "pip"), ("--no-deps", "--no-build-isolation")
    wanted = f"git+{clone.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=clone)
        [wanted] = tmp_path.glob("*.whl")
    call(*pip, "install", *offline, "--ignore-installed", "--no-compile", wanted)
    shutil.rmtree(clone)
    assert files_under(packages / "mullover") == files_under(ROOT / "src/mullover")

    command, project = place / "bin/mullover", write(tmp_path / "project", bugs.FILES)
    with ChatStub(served(bugs.engineer(lambda request: bugs.RIGHT))) as stub:
        words = ("debug", "Tax is too high.", "--check", PYTEST, "-m", stub.spec, "--json")
        assert json.loads(call(command, *words, cwd=project))["verification"] == "verified"
    call(command, "apply", cwd=project)
    assert "cents // 5" in (project / "prices.py").read_text()
