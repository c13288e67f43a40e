"""Lines of the code as evidence."""

from difflib import SequenceMatcher

from mullover.context.repository import Repository
from mullover.core.text import headline
from mullover.core.thought import Evidence
from mullover.workspace.edits import EditError, locate


def cite(code: Repository, tree: str, path: str, line: int, quote: str) -> Evidence:
    """Return the quoted line where it really stands, nearest to `line`, or raise `EditError`."""
    path = locate(code.store, code.snapshot, tree, path)
    lines = code.text(tree, path).split("\n")
    wanted = " ".join(quote.strip().split("\n")[0].split())
    places = [n for n, text in enumerate(lines, 1) if wanted in " ".join(text.split())]
    if not wanted or not places:
        raise EditError(f"{path} has no line {headline(quote)!r}.")
    return citation(path, nearest := min(places, key=lambda n: abs(n - line)), lines[nearest - 1])


def cite_changes(code: Repository, old: str, new: str) -> tuple[Evidence, ...]:
    """Return the line of the old text at which each change begins."""
    citations = []
    for path in code.store.changed(old, new):
        was, now = (code.text(tree, path).removesuffix("\n").split("\n") for tree in (old, new))
        for tag, first, *_ in SequenceMatcher(None, was, now).get_opcodes():
            if tag != "equal":
                citations.append(citation(path, line := min(first + 1, len(was)), was[line - 1]))
    return tuple(found for found in citations if found.text)


def citation(path: str, line: int, text: str) -> Evidence:
    return Evidence(kind="citation", source=f"{path}:{line}", text=text.strip())
