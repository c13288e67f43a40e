"""A tree's source files, read and outlined on demand."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from posixpath import basename, commonpath, normpath
from typing import NamedTuple

from mullover.core.excerpt import Excerpt
from mullover.core.paths import is_secret
from mullover.localization.lexical import PYTHON
from mullover.localization.outline import definitions
from mullover.workspace.source import decode, is_binary
from mullover.workspace.store import LINK_MODE, ObjectStore

LARGEST_FILE = 5_000_000
"""In bytes. A larger file is never a suspect."""
_LARGE_FILE = 1_000_000
_NEARBY_FILES = 1_500
_NEARBY_BYTES = 6_000_000
_FILES_PER_NAME = 6
_FILES_PER_SEARCH = 200
_NAMES_PER_SEARCH = 6
_COMMON = 50

# Prose, data and build products: read when something names them, but never searched.
_NOT_CODE = re.compile(
    r"\.(?:md|rst|txt|adoc|json\w?|ya?ml|toml|ini|cfg|xml|svg|[ct]sv|lock|sum|log|map|snap|ipynb"
    r"|pot?|png|jpe?g|gif|ico|pdf|woff2?|ttf|zip|gz|whl|jar|pyi|d\.ts)$|(?:^|/)(?:\.|[A-Z-]+$)"
)
# Generous on purpose: it only chooses which files are worth outlining.
_DECLARED = re.compile(
    r"\b(?=\w)(?:(?:defp?|class|function|func|fn|fun|sub|const|let|var|val|struct|enum|type|trait"
    r"|impl|interface|module|define) +(?:self\.)?(\w+)"
    r"|^(\w++) *+[:=(]|(\w++)(?:<\w+>)?\((?:[^()\n]*+\)[^()\n;]*(?:\{$|\n\s*\{)|$)"
    r"|([A-Z_]{3,}+) *+=)",
    re.MULTILINE,
)
# All that a Python file can define, and more. It saves parsing one that only calls a name.
_BOUND = re.compile(r"(?:def|class)[\s\\]++(\w+)|[\n\r;:][ \t\f(]*+(\w++)(?=[\s\\)]*+[:=])")
_PLACE = re.compile(
    r"""File "(?P<quoted>[^"\n]+)", line (?P<at>\d+)"""
    r"|(?<![\w./@+-])(?P<path>[\w./@+-]{1,300}\.[A-Za-z]\w*)"
    r"(?:(?::|\(|:? line |, line )(?P<line>\d{1,9}))?"
)
_INSTALLED = re.compile(r"(?:site-packages|dist-packages|node_modules|/lib/python[\d.]+)/")


class Place(NamedTuple):
    path: str
    line: int
    """The line's number, or 0 where only the file is named."""


class Codebase:
    """The source files of a tree, without secrets, links, binaries and minified files."""

    def __init__(self, store: ObjectStore, tree: str, subfolder: str = "") -> None:
        self._store, self._tree = store, tree
        self._subfolder = f"{subfolder}/" if subfolder else ""
        self._anchor = self._subfolder
        self._sizes = {
            path: entry.size
            for path, entry in store.files(tree).items()
            if entry.mode != LINK_MODE and entry.size <= LARGEST_FILE
        }
        self._by_basename: dict[str, list[str]] = defaultdict(list)
        for path in self._sizes:
            self._by_basename[basename(path)].append(path)
        self._declaring: dict[str, list[str]] = defaultdict(list)
        self._tried: set[str] = set()
        self._all_read = False
        self.texts: dict[str, str] = {}
        self._outlines: dict[str, list[Excerpt]] = {}
        self._bound: dict[str, set[str]] = {}
        self.consulted: set[str] = set()
        """The files in which a definition was looked for."""

    def read(self, paths: Iterable[str]) -> None:
        new = [path for path in dict.fromkeys(paths) if path not in self._tried]
        self._tried.update(new)
        wanted = [path for path in new if path in self._sizes and not is_secret(path)]
        for path, raw in (self._store.read_many(self._tree, wanted) if wanted else {}).items():
            if is_binary(raw) or _is_minified(path, raw):
                continue
            self.texts[path] = text = decode(raw)
            for name in {match[match.lastindex or 0] for match in _DECLARED.finditer(text)}:
                self._declaring[name].append(path)

    def read_around(self, anchor: str) -> None:
        """Read all the code or, in a large repository, the part nearest to this path."""
        self._anchor = anchor or self._subfolder
        code = sorted(filter(is_searchable, self._sizes), key=self.distance)
        code.sort(key=lambda path: self._sizes[path] > _LARGE_FILE)  # which would crowd out many
        nearby, budget = [], _NEARBY_BYTES
        for path in code[:_NEARBY_FILES]:
            if (budget := budget - self._sizes[path]) < 0:
                break
            nearby.append(path)
        self._all_read = len(nearby) == len(code)
        self.read(nearby)

    def read_further(self, names: Iterable[str]) -> bool:
        """Search the rest of a large repository for these names. Return whether it searched."""
        if self._all_read:
            return False
        unknown = {name for name in names if name not in self._declaring and len(name) > 3}
        longest = sorted(unknown, key=lambda name: (-len(name), name))[: 2 * _NAMES_PER_SEARCH]
        # The files that hold a common word would crowd out the one that is sought.
        rare = [name for name in longest if sum(name in t for t in self.texts.values()) < _COMMON]
        if rare:
            self.read(
                filter(is_searchable, self.containing(rare[:_NAMES_PER_SEARCH], whole_words=True))
            )
        return bool(rare)

    def containing(self, strings: list[str], *, whole_words: bool = False) -> list[str]:
        """Return the nearest files that hold any of the strings."""
        paths = self._store.grep_files(self._tree, strings, whole_words=whole_words)

        def order(path: str) -> tuple[object, ...]:
            stem = basename(path).partition(".")[0]
            return not is_searchable(path), stem not in strings, self.distance(path)

        return sorted(paths, key=order)[:_FILES_PER_SEARCH]

    def distance(self, path: str) -> tuple[bool, int, int, str]:
        shared = len(commonpath([path, self._anchor]))
        return not self.in_subfolder(path), -shared, path.count("/"), path

    def in_subfolder(self, path: str) -> bool:
        return path.startswith(self._subfolder)

    def whole(self, path: str) -> Excerpt | None:
        self.read([path])
        return Excerpt(path=path, start=1, text=self.texts[path]) if self.texts.get(path) else None

    def outline(self, path: str) -> list[Excerpt]:
        if path not in self._outlines:
            self.read([path])
            self.consulted.add(path)
            self._outlines[path] = definitions(path, self.texts.get(path, ""))
        return self._outlines[path]

    def at(self, place: Place) -> Excerpt | None:
        outline = self.outline(place.path)
        after = bisect(outline, place.line, key=lambda found: found.start)
        return outline[after - 1] if after and outline[after - 1].holds(*place) else None

    def named(self, name: str) -> list[Excerpt]:
        """Return the definitions of a name, which may be qualified by its class or module."""
        *qualifiers, last = name.split(".")
        paths = self._declaring.get(last, [])
        if qualifiers:
            paths = [path for path in paths if qualifiers[-1] in path + self.texts[path]]
        owners = self._declaring.get(qualifiers[-1], []) if qualifiers else []
        paths = sorted(paths, key=lambda path: (path not in owners, self.distance(path)))
        self.consulted.update(nearest := paths[:_FILES_PER_NAME])
        return [
            found
            for path in nearest
            if self._may_define(path, last)
            for found in self.outline(path)
            if found.name.endswith(last) and f".{_module(path)}.{found.name}".endswith(f".{name}")
        ]

    def _may_define(self, path: str, name: str) -> bool:
        if path in self._outlines or not path.endswith(PYTHON):
            return True
        if path not in self._bound:
            self._bound[path] = set(map("".join, _BOUND.findall(f"\n{self.texts[path]}")))
        return name in self._bound[path]

    def resolve(self, written: str) -> str | None:
        """Return the file that a printed path means, be it absolute, relative or a bare name."""
        written = normpath(written.replace("\\", "/"))
        for exact in (normpath(self._subfolder + written), written):
            if exact in self._sizes:
                return exact
        if _INSTALLED.search(written):
            return None
        same_name = self._by_basename.get(basename(written), [])
        if within := [path for path in same_name if written.endswith(f"/{path}")]:
            return max(within, key=len)
        tail = "/" + written.lstrip("./")
        return min((p for p in same_name if p.endswith(tail)), key=self.distance, default=None)

    def places(self, text: str) -> Iterator[Place]:
        """Yield the files and lines that a text refers to, in order."""
        for match in _PLACE.finditer(text):
            if path := self.resolve(match["quoted"] or match["path"]):
                yield Place(path, int(match["at"] or match["line"] or 0))


def is_searchable(path: str) -> bool:
    return not _NOT_CODE.search(path)


def _is_minified(path: str, raw: bytes) -> bool:
    has_long_lines = len(raw) > 1000 + 250 * raw.count(b"\n")
    return ".min." in basename(path) or (has_long_lines and not path.endswith(".py"))


def _module(path: str) -> str:
    return path.rpartition(".")[0].replace("/", ".").removesuffix(".__init__")
