"""Claude Code or Codex, with a stub for its model, sent after the bug of `bugs.py`."""

import json
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.bugs import editing
from tests.support.scripted import in_turn

CHECK = "python3 check.py"
CHECK_FILE = {"check.py": "from prices import *\nassert total(100) == 120, total(100)\n"}


def rate(old, new, **more):
    return editing(f"cents // {old}", f"cents // {new}", **more)


class StubbedAgent:
    def __init__(self, spec, stub):
        self.spec, self.stub, self.requests = spec, stub, stub.requests
        self.processes = set()
        """The agents and their bridges that ran during any request."""
        self.address = None
        """The socket of the latest tool server."""

    def says(self, *responses):
        """Give these in turn, or what a function gives. A pair is a call to one of our tools."""
        script = responses[0] if callable(responses[0]) else in_turn(*responses)

        def part(given):
            return self.stub.mcp_call(*given) if isinstance(given, tuple) else given

        def reply(body):
            self._note_processes()
            response = script(body)
            return list(map(part, response)) if isinstance(response, list) else part(response)

        self.stub.reply = reply

    def _note_processes(self):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if (last := "".join(process.cmdline()[-1:])).endswith("/mcp"):
                    self.address = Path(last)
                    self.processes |= {process, process.parent()}

    @property
    def launches(self):
        """The number of requests that each launch with tools has made."""
        keys = [r.get("prompt_cache_key") or r["metadata"]["user_id"] for r in self.requests]
        return [keys.count(key) for key in dict.fromkeys(keys)]

    def sent(self, number):
        return json.dumps(self.requests[number])

    def survivors(self):
        assert self.processes
        alive = psutil.wait_procs(self.processes, timeout=10)[1]
        return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
