"""Small projects on disk."""

import resource
import subprocess
import sys
from contextlib import contextmanager

PYTEST = f"{sys.executable} -m pytest -q --disable-plugin-autoload"


def write(root, files):
    """Write text or bytes under `root`, exactly as given."""
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


@contextmanager
def full_disk():
    """Within this, no file can be written to, by this process or by its children."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def git(root, *args, stdin=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(
        ["git", *identity, *args], cwd=root, input=stdin, capture_output=True, check=True
    )
    return done.stdout.decode()


def repository(root, files):
    """A git repository with these files committed."""
    write(root, files)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-q", "-m", "Start")
    return root


def contents(root):
    """Every file's bytes, those of `.git` too."""
    return {
        str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }
