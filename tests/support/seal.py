"""Tests that run in a network namespace with nothing but loopback, and an empty environment."""

import fcntl
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

_SEAL = ["unshare", "--map-root-user", "--net"]
_SET_FLAGS, _UP = 0x8914, 1


def sealed_files(beside):
    files = sorted(Path(beside).parent.glob("sealed/test_*.py"))
    return pytest.mark.parametrize("file", files, ids=lambda file: file.stem)


def run_sealed(file):
    if sys.platform != "linux" or subprocess.run([*_SEAL, "true"]).returncode:
        pytest.skip("there are no network namespaces here")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()), "LANG": "C.UTF-8"}
    command = [*_SEAL, sys.executable, "-m", "pytest", "-q", "--tb=short", str(file)]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=500)
    assert result.returncode == 0, result.stdout + result.stderr


def raise_loopback():
    """Refuses to go on outside the seal."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH14x", b"lo", _UP))
