"""A script that runs the server only for as long as mullover lives.

    watchdog.py FOLDER COMMAND...

mullover holds the other end of standard input, and the system closes that however mullover ends,
`kill -9` included. Then the server is killed, and its scratch folder removed.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading


def supervise(folder: str, command: list[str]) -> int:
    try:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL)

        def kill_when_orphaned() -> None:
            os.read(sys.stdin.fileno(), 1)
            server.kill()

        threading.Thread(target=kill_when_orphaned, daemon=True).start()
        signal.signal(signal.SIGTERM, lambda *_: server.kill())
        return server.wait()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1], sys.argv[2:]))
