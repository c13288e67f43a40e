"""A program that runs `debug` up to its first request, and prints what it saw as JSON.

It reads the keywords of `solve` from standard input. It needs a MULLOVER_HOME of its own.
"""

import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import mullover
from mullover import solve_sync  # loads the engine, off the clock


class Listener(mullover.Model):
    """Declares a strong model's abilities, notes the first request, and ends the run."""

    name = "listener"
    abilities = mullover.Abilities(context=200_000, json_schema=True, tools=True)
    first: tuple[float, mullover.ModelRequest] | None = None

    async def complete(self, request: mullover.ModelRequest) -> mullover.ModelReply:
        self.first = self.first or (time.monotonic(), request)
        raise mullover.ProviderError("Only the first request is wanted.")


def characters(request: mullover.ModelRequest) -> int:
    """Count the messages' text, and all else that is sent, such as the tools, as JSON."""
    rest = request.model_dump_json(exclude={"messages"}, exclude_defaults=True)
    return sum(len(message.content) for message in request.messages) + len(rest)


def suspects(run_id: str) -> list[dict[str, Any]]:
    """Read the ranked suspects from the journal. This alone is no part of the public interface."""
    file = Path(os.environ["MULLOVER_HOME"], "runs", run_id, "journal.db")
    query = """
        SELECT value FROM effects, json_tree(outcome) AS part
        WHERE failure IS NULL AND part.key = 'suspects' ORDER BY seq
    """
    with closing(sqlite3.connect(file)) as journal:
        (ranked,), *_ = journal.execute(query)
    return json.loads(ranked)


def main() -> None:
    keywords, model, began = json.load(sys.stdin), Listener(), time.monotonic()
    try:
        run_id = solve_sync(task="debug", models=model, **keywords).run_id
    except mullover.ProviderError as error:
        run_id = error.run_id
    if not (model.first and run_id):
        sys.exit("The run ended without a request.")
    arrived, request = model.first
    seen = {"seconds": arrived - began, "characters": characters(request)}
    text = "\n".join(message.content for message in request.messages)
    print(json.dumps(seen | {"text": text, "suspects": suspects(run_id)}))


if __name__ == "__main__":
    main()
