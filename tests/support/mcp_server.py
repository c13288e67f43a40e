"""An MCP server for the tests to start. It writes its process id where it is told to."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("depot")


@server.tool()
def stock(item: str) -> str:
    """How many of an item are in the depot."""
    return f"{ {'bolts': 731}[item] } in {os.environ['SITE']}"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(str(os.getpid()))
    server.run()
