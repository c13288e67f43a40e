"""The code that a model has asked to have shown, copied from the repository within a size."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from mullover.core.excerpt import Excerpt
from mullover.localization import listing, look_up
from mullover.localization.codebase import Codebase, Place
from mullover.tasks.templates import fenced
from mullover.techniques.tree.design.sizes import clip
from mullover.workspace.store import ObjectStore

_LEAST_USEFUL = 300  # characters
_MOST_QUERIES = 30


def show(store: ObjectStore, tree: str, queries: Iterable[str], size: int) -> str:
    """Return what the queries name, as the tool `read` takes them. The last are dropped first."""
    blocks, code = [], Codebase(store, tree)
    for excerpt in _distinct(store, tree, list(queries)[:_MOST_QUERIES]):
        if size < _LEAST_USEFUL:
            break
        holder = code.at(Place(excerpt.path, excerpt.start))
        heading = (
            f"{excerpt.path}, from {holder.name}:" if holder and holder.name else f"{excerpt.path}:"
        )
        blocks.append(f"{heading}\n{fenced(clip(listing.code(excerpt), size - len(heading)))}")
        size -= len(blocks[-1])
    return "\n\n".join(blocks)


def _distinct(store: ObjectStore, tree: str, queries: list[str]) -> Iterator[Excerpt]:
    """Yield what the queries name, with no line twice."""
    seen: set[tuple[str, int]] = set()
    for query in queries:
        for found in look_up(store, tree, query).shown:
            lines = [(found.path, number) for number in range(found.start, found.end + 1)]
            new = [list(run) for old, run in groupby(lines, seen.__contains__) if not old]
            seen.update(lines)
            yield from [found] if new == [lines] else (found.part(r[0][1], r[-1][1]) for r in new)
