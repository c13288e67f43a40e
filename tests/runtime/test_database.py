import subprocess
from contextlib import closing

import psutil

from mullover.runtime.database import Database


def test_closing_frees_the_lock_though_a_child_still_has_its_file(tmp_path):
    path = tmp_path / "some.db"
    with closing(Database(path, "It", (), write=True)):
        files = psutil.Process().open_files()
        [lock] = [file.fd for file in files if file.path.endswith("some.lock")]
        # As any child has, between its fork and its exec.
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[lock])
    with child, closing(Database(path, "It", (), write=True)):
        assert child.poll() is None
