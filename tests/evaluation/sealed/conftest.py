"""These run only from test_on_ray.py, in a network namespace that has nothing but loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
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
ADDRESS = "127.0.0.1:6379"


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
    nodes = []

    def start(*flags):
        home = Path(tempfile.mkdtemp(dir=ray_folder))
        hide = f'mount -t tmpfs none {tmp_path_factory.getbasetemp()} && exec "$@"'
        command = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1"]
        command += ["--node-ip-address=127.0.0.1", "--object-store-memory=80000000", *flags]
        env = {"PATH": os.defpath, "RAY_TMPDIR": str(ray_folder), **settle_in(home)}
        words = ["unshare", "--mount", "sh", "-c", hide, "sh", *command]
        nodes.append(psutil.Popen(words, env=env, cwd=home, stdout=subprocess.DEVNULL))

    start("--head", "--port=6379", "--include-dashboard=false")
    while socket.socket().connect_ex(("127.0.0.1", 6379)):
        assert nodes[0].poll() is None
        time.sleep(0.2)
    start(f"--address={ADDRESS}")
    while not any(child.name() == "raylet" for child in nodes[1].children()):
        assert nodes[1].poll() is None
        time.sleep(0.2)
    yield SimpleNamespace(address=ADDRESS, nodes=nodes)
    for node in nodes:
        end(node)


def end(node):
    for process in [*node.children(recursive=True), node] if node.poll() is None else []:
        if process.is_running():
            process.kill()
