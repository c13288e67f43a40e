"""The tools for a repository, on one of its trees. Their docstrings are written for a model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from mullover.core.excerpt import Excerpt
from mullover.core.paths import is_secret
from mullover.core.text import headline
from mullover.localization import look_up, similarity
from mullover.localization.codebase import Codebase, Place
from mullover.localization.lookup import without_bulk
from mullover.tools.tool import Observation
from mullover.verification.verifier import Candidate, Verifier
from mullover.workspace.edits import Edit, EditError, apply_edits
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import ObjectStore

_MOST_LINES = 60
_MOST_FOUND = 4


@dataclass(frozen=True)
class CodeTools:
    store: ObjectStore
    snapshot: Snapshot
    tree: str
    may_edit: bool
    verifier: Verifier | None

    EDITS: ClassVar[tuple[str, ...]] = ("edit", "move", "reproduce")
    """The tools that change the tree, here or in a subclass."""

    @property
    def functions(self) -> list[Callable[..., Any]]:
        functions: list[Callable[..., Any]] = [self.read, self.grep, self.search, self.callers]
        if self.may_edit:
            functions += [self.edit, self.check] if self.verifier else [self.edit]
        return functions

    def read(self, path: str) -> str:
        """Show a file, its lines as `path:10-40`, or the definition of a name; or list a folder."""
        folder = f"{path.strip().strip('/')}/".removeprefix("./").lstrip("/")
        files = [name for name in self.store.files(self.tree) if not is_secret(name)]
        if inside := [name.removeprefix(folder) for name in files if name.startswith(folder)]:
            return _lines(dict.fromkeys("".join(name.partition("/")[:2]) for name in inside))
        shown, omitted = look_up(self.store, self.tree, path)
        if not shown:
            raise EditError(f"There is no file or definition {path!r}. Read `.` to list the files.")
        return f"{_shown(shown)}\nNot shown:\n{_ranges(omitted)}" if omitted else _shown(shown)

    def grep(self, text: str) -> str:
        """List the lines that hold this exact text."""
        hits = without_bulk(self.store.grep(self.tree, [text], whole_words=False))
        return _lines(
            f"{h.path}:{h.line}: {headline(h.text, 200)}" for h in hits if not is_secret(h.path)
        )

    def search(self, description: str) -> str:
        """Find code by what it does, when you do not know its name."""
        code = Codebase(self.store, self.tree, self.snapshot.subfolder)
        code.read_around("")
        found = [found for path in list(code.texts) for found in code.outline(path) if found.name]
        order, _ = similarity.nearest(description, [f"{f.path} {f.name}\n{f.text}" for f in found])
        return _shown(found[index] for index in order[:_MOST_FOUND])

    def callers(self, name: str) -> str:
        """List the places that use a function or class, each with the definition that it is in."""
        code = Codebase(self.store, self.tree)
        name = name.strip(" ()").rpartition(".")[2]
        uses = []
        for hit in self.store.grep(self.tree, [name])[: 2 * _MOST_LINES]:
            holder = code.at(Place(hit.path, hit.line))
            if holder and not _defines(holder, name, hit.line):
                place = f"{hit.path}:{hit.line} in {holder.name or 'the file'}"
                uses.append(f"{place}: {headline(hit.text, 200)}")
        return _lines(uses)

    def edit(self, path: str, search: str, replace: str) -> Observation:
        """Replace text that occurs once in a file. An empty `search` creates the file."""
        tree = apply_edits(self.store, self.snapshot, self.tree, [Edit(path, search, replace)])
        return Observation(text=f"Changed {path}.", tree=tree)

    async def check(self) -> str:
        """Run the project's check on your edits."""
        verdict = self.verifier and await self.verifier(Candidate(tree=self.tree))
        assert verdict, "this tool is offered only with a check"
        return "It passes." if verdict.verified else f"It fails.\n{verdict.feedback}"


class ReadingTools(CodeTools):
    """The tools for a model that must find its way around a repository in a few turns."""

    @property
    def functions(self) -> list[Callable[..., Any]]:
        return [self.read, self.outline, self.grep]

    def outline(self, path: str) -> str:
        """List a file's classes and functions, each with its lines."""
        code = Codebase(self.store, self.tree, self.snapshot.subfolder)
        if not (found := code.resolve(path.strip())):
            raise EditError(f"There is no file {path!r}. Read `.` to list the files.")
        # A class's members share its line, so that a large file's outline stays short.
        by_owner: dict[str, list[str]] = {}
        for one in code.outline(found):
            owner, dot, member = one.name.partition(".")
            members = by_owner.setdefault(owner, [])
            name = f"{'' if members else owner}{dot}{member}" if dot else owner
            members.append(f"{name} {one.start}-{one.end}")
        by_owner.pop("", None)
        return "\n".join(map(", ".join, by_owner.values())) or "It defines nothing. Read it."


def _defines(code: Excerpt, name: str, line: int) -> bool:
    return code.name.rpartition(".")[2] == name and line <= max(code.body - 1, code.start)


def _shown(excerpts: Iterable[Excerpt]) -> str:
    shown = (f"{code.path}:\n{code.numbered}" for code in excerpts)
    return "\n".join(shown) or "Nothing was found."


def _ranges(excerpts: Iterable[Excerpt]) -> str:
    return _lines(f"{code.path}:{code.start}-{code.end} {code.name}".strip() for code in excerpts)


def _lines(lines: Iterable[str]) -> str:
    every = list(lines)
    more = [f"(and {len(every) - _MOST_LINES} more)"] if len(every) > _MOST_LINES else []
    return "\n".join(every[:_MOST_LINES] + more) or "Nothing was found."
