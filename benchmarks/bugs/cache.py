"""What is made once: the packages' releases, their tests' environment, and which tests pass."""

import hashlib
import os
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bugs.catalogue import Bug

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")


@dataclass(frozen=True)
class Cache:
    folder: Path

    @property
    def environment(self) -> Path:
        """Apart from mullover's own, which has some of the packages under test installed."""
        return self.folder / "environment"

    @property
    def search_path(self) -> str:
        """A PATH on which `python` is the environment's."""
        return os.pathsep.join([str(self.environment / "bin"), "/usr/bin", "/bin"])

    def install(self) -> None:
        """Make the environment, unless it is up to date."""
        stamp, wanted = self.environment / _REQUIREMENTS.name, _REQUIREMENTS.read_bytes()
        if stamp.exists() and stamp.read_bytes() == wanted:
            return
        print(f"Installing the tests' environment in {self.environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", self.environment], check=True)
        self._pip("install", "--no-deps", "--requirement", str(_REQUIREMENTS))
        stamp.write_bytes(wanted)

    def release(self, package: str, version: str) -> Path:
        """The unpacked source distribution."""
        folder = self.folder / f"{package}-{version}"
        if not folder.exists():
            print(f"Downloading {package} {version}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                source = ("--no-deps", "--no-binary", package, f"{package}=={version}")
                self._pip("download", "--dest", scratch, *source)
                with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                    archive.extractall(unpacked := Path(scratch, "unpacked"), filter="data")
                next(unpacked.iterdir()).rename(folder)
        return folder

    def upstream_passes(self, bug: Bug) -> Path:
        """Where to keep the tests that pass with the fix: for a day, since some read the date."""
        facts = (bug.package, bug.version, bug.suite, bug.unjudged_tests, datetime.now(UTC).date())
        key = hashlib.sha256(repr(facts).encode() + _REQUIREMENTS.read_bytes()).hexdigest()
        return self.folder / "passes" / f"{key}.json"

    def _pip(self, *arguments: str) -> None:
        pip = (self.environment / "bin/python", "-m", "pip", "--disable-pip-version-check")
        subprocess.run([*pip, "--quiet", *arguments], check=True)
