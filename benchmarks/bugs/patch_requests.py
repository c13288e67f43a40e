"""The requests by which `debug` has a small model write a bug's patch."""

import os
import sys
import tempfile
from unittest.mock import patch

from pydantic import TypeAdapter

import mullover
from bugs.building import built
from bugs.cache import Cache
from bugs.catalogue import Bug

_TRIES = 5
_REQUESTS = TypeAdapter(list[mullover.ModelRequest])


class Listener(mullover.Model):
    """Stands in for the local model. A try's request is the same whatever failed before it."""

    name = "listener"
    abilities = mullover.Abilities(context=8192, json_schema=True, prefill=True, small=True)
    concurrency = 1

    def __init__(self) -> None:
        self.requests: list[mullover.ModelRequest] = []

    async def complete(self, request: mullover.ModelRequest) -> mullover.ModelReply:
        self.requests.append(request)
        return mullover.ModelReply(text="(")


def patch_requests(bug: Bug, cache: Cache) -> list[mullover.ModelRequest]:
    """Recorded on first use. Remove the cache's folder `requests` once the prompts change."""
    file = cache.folder / "requests" / f"{bug.id}.json"
    if not file.exists():
        print(f"Recording the requests for {bug.id}", file=sys.stderr)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(_REQUESTS.dump_json(_record(bug, cache)))
    return _REQUESTS.validate_json(file.read_bytes())


def _record(bug: Bug, cache: Cache) -> list[mullover.ModelRequest]:
    with (
        built(bug, "test", cache) as root,
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, PATH=cache.search_path, MULLOVER_HOME=home),
    ):
        mullover.solve_sync(
            bug.symptom,
            task="debug",
            repo=root,
            check=bug.check,
            models=(listener := Listener()),
            options={"tree.slips": 0},
            budget=mullover.Budget(max_calls=_TRIES),
        )
    return listener.requests
