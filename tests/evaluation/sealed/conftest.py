"""These run only from test_on_ray.py, in a network namespace that has nothing but loopback."""

import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE
from types import SimpleNamespace

import psutil
import pytest

from tests.support.seal import raise_loopback

SETTINGS = {
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_worker_niceness": "0",  # or other tests would starve the workers
}


def settle_in(home):
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(home), **SETTINGS}


@pytest.fixture(scope="session")
def ray_folder():
    raise_loopback()
    folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, since it holds sockets
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def as_the_driver(monkeypatch, sealed, ray_folder):
    for name, value in (settle_in(Path.home()) | {"RAY_TMPDIR": str(ray_folder)}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def cluster(ray_folder, tmp_path_factory):
    """Two nodes. An empty disk covers the tests' folders on each, so they share no file with us."""
    home = Path(tempfile.mkdtemp(dir=ray_folder))
    hide = f'mount -t tmpfs none {tmp_path_factory.getbasetemp()} && exec "$@"'
    command = [sys.executable, Path(__file__).with_name("nodes.py")]
    words = ["unshare", "--mount", "sh", "-c", hide, "sh", *command]
    env = {"PATH": os.defpath, "RAY_TMPDIR": str(ray_folder), **settle_in(home)}
    with psutil.Popen(words, env=env, cwd=home, stdin=PIPE, stdout=PIPE, text=True) as keeper:
        address = keeper.stdout.readline().strip()
        nodes = [child for child in keeper.children() if child.name() == "raylet"]
        assert len(nodes) == 2
        yield SimpleNamespace(address=address, nodes=sorted(nodes, key=psutil.Process.create_time))
