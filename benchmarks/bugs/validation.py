"""Testing the judge: on no patch, on the upstream fix, and on the patches of `patches.jsonl`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bugs.building import built, git, upstream_fix
from bugs.cache import Cache
from bugs.catalogue import Bug, Setting, records
from bugs.judge import rejection


def table(bugs: Iterable[Bug], setting: Setting, cache: Cache) -> str:
    judged, accepted = Counter[str](), Counter[str]()
    for bug in bugs:
        for kind, patch in patches(bug, cache):
            why = rejection(bug, setting, patch, cache)
            judged[kind] += 1
            accepted[kind] += why is None
            print(f"{bug.id}, {kind}: {why or 'accepted'}", file=sys.stderr)
    lines = (f"| {kind} | {accepted[kind]} of {total} |" for kind, total in judged.items())
    return "\n".join([f"| Patch ({setting}) | Accepted |", "|---|---|", *lines])


def patches(bug: Bug, cache: Cache) -> Iterator[tuple[str, str]]:
    yield "empty", ""
    yield "upstream", upstream_fix(bug, cache)
    for record in records("patches.jsonl"):
        if record["bug"] == bug.id:
            yield record["kind"], as_patch(bug, record["edits"], cache)


def as_patch(bug: Bug, edits: Sequence[Mapping[str, Any]], cache: Cache) -> str:
    """Turn edits into a diff. Each replaces the lines `first` to `last` of a faulty file."""
    with built(bug, "test", cache) as root:
        for edit in sorted(edits, key=lambda edit: edit["first"], reverse=True):
            lines = (root / edit["file"]).read_bytes().splitlines(keepends=True)
            lines[edit["first"] - 1 : edit["last"]] = [edit["text"].encode()]
            (root / edit["file"]).write_bytes(b"".join(lines))
        return git(root, "diff")
