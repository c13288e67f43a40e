"""Setting up each project as its developers would have it: in git, installed editable."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

_PYTEST = "pytest==9.2.0"
_DISTRIBUTIONS = {
    "click": ("8.5.1", []),
    "attrs": ("26.1.0", ["hypothesis", "cloudpickle", "pympler"]),
    "pluggy": ("1.7.0", []),
}
_VITEST = "depot"
_IGNORED = [".venv/", "node_modules/", "__pycache__/", ".hypothesis/", "package-lock.json"]
NAMES = (*_DISTRIBUTIONS, _VITEST)


@dataclass(frozen=True)
class Project:
    root: Path
    check: str
    junit: str | None = None
    """Where the check leaves its results. None for pytest, whose results need no file."""

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def notes(self) -> Path:
        """A folder beside the project, for what is known of it."""
        return self.root.with_name(f"{self.name}.notes")


def prepare(name: str, work: Path) -> Project:
    """The project, in a folder of `work`. It is set up only the first time."""
    root = work.resolve() / name
    if name == _VITEST:
        report = "--reporter=default --reporter=junit --outputFile.junit=junit.xml"
        project = Project(root, f"node_modules/.bin/vitest run {report}", "junit.xml")
    else:
        project = Project(root, ".venv/bin/pytest -q")
    if not project.notes.exists():
        shutil.rmtree(root, ignore_errors=True)
        root.parent.mkdir(parents=True, exist_ok=True)
        (_install_vitest if name == _VITEST else _install_distribution)(root)
        _commit(root)
        project.notes.mkdir()
    return project


def _install_distribution(root: Path) -> None:
    version, needs = _DISTRIBUTIONS[root.name]
    _run(root.parent, sys.executable, "-m", "venv", str(root / ".venv"))
    pip = (str(root / ".venv/bin/pip"), "--quiet", "--disable-pip-version-check")
    with tempfile.TemporaryDirectory() as scratch:
        source = ("--no-deps", "--no-binary", root.name, f"{root.name}=={version}")
        _run(Path(scratch), *pip, "download", *source)
        with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
            archive.extractall(scratch, filter="data")
        shutil.copytree(Path(scratch) / f"{root.name}-{version}", root, dirs_exist_ok=True)
    _run(root, *pip, "install", "--editable", ".", _PYTEST, *needs)


def _install_vitest(root: Path) -> None:
    shutil.copytree(Path(__file__).with_name(_VITEST), root)
    _run(root, "npm", "install", "--silent", "--no-audit", "--no-fund")


def _commit(root: Path) -> None:
    _run(root, "git", "init", "--quiet", "--template=")
    (root / ".git/info").mkdir()
    (root / ".git/info/exclude").write_text("\n".join([*_IGNORED, "junit.xml"]))
    _run(root, "git", "add", "--all")
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    _run(root, "git", *identity, "commit", "--quiet", "--message", "As released")


def _run(folder: Path, *command: str) -> None:
    subprocess.run(command, cwd=folder, check=True)
