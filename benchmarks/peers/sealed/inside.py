"""A sealed program's side of the seal. It calls `read_settings` before it imports a peer."""

import json
import socket
import sys
from typing import Any


def read_settings() -> dict[str, Any]:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This runs only in the seal, where there is no network but loopback.")
    return json.load(sys.stdin)


def gateway(channel: int) -> str:
    """The model's address: a port on this loopback, which is served from outside."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(fileno=channel) as out:
        socket.send_fds(out, [b"."], [listener.fileno()])
        return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


def report(value: object) -> None:
    print(f"\n{json.dumps(value)}")
