"""A script that an agent starts as its MCP server, and that joins it to mullover's socket.

    bridge.py SOCKET

The system closes the socket however mullover ends, `kill -9` included. The agent is then killed,
since it would go on paying for turns whose calls all fail, and its scratch folder is removed.
"""

import os
import shutil
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path


def relay(address: Path) -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(address))
    incoming = connection.makefile("rb")
    agent = int(incoming.readline())  # its process group

    def send() -> None:
        with suppress(ConnectionError):
            while data := os.read(sys.stdin.fileno(), 1 << 16):
                connection.sendall(data)
            os._exit(0)

    threading.Thread(target=send, daemon=True).start()
    with suppress(ConnectionError):
        for line in incoming:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
    shutil.rmtree(address.parent, ignore_errors=True)
    with suppress(ProcessLookupError):
        os.killpg(agent, signal.SIGKILL)


if __name__ == "__main__":
    relay(Path(sys.argv[1]))
