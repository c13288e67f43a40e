"""Finding the lines of code that import a module, or that name a file or its folder."""

import re
from pathlib import PurePosixPath

from mullover.verification.file_roles import is_code, is_named
from mullover.workspace.store import Hit, ObjectStore

_COMMENT = re.compile(r"\s*(?:#(?! *include)|//|/?\*|--)")
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod")
_QUOTE = "[\"'`]"


def mentions(store: ObjectStore, tree: str, path: str) -> list[Hit]:
    """Return the lines of other files that seem to use this one."""
    file = PurePosixPath(path)

    def lines(word: str, pattern: str) -> list[Hit]:
        hits = store.grep(tree, [word]) if word.isprintable() else []
        return [hit for hit in hits if hit.path != path and _is_use(hit, pattern)]

    by_name = rf"(?<![\w.-]){re.escape(file.name)}(?![\w.-])"
    if is_code(path):
        module = file.parent if file.stem in _STANDS_FOR_ITS_FOLDER and file.parent.name else file
        return lines(module.stem, f"{by_name}|{_import_of(module.stem, file.suffix)}")
    found = lines(file.name, by_name)
    # Code may list a folder, or put a file's name together, and so never spell that name.
    for parent in file.parents[:-1]:
        if found or parent.name in ("src", "lib") or store.mode(tree, f"{parent}/__init__.py"):
            break  # Code names a package for many reasons.
        folder = parent.name
        ending = rf"(?:{_QUOTE}|/(?:{_QUOTE}|[*{{$%]))"
        found = lines(folder, rf"(?:{_QUOTE}|/){re.escape(folder)}{ending}")
    return found


def _is_use(hit: Hit, pattern: str) -> bool:
    if not re.search(pattern, hit.text) or _COMMENT.match(hit.text):
        return False  # as most lines do, and matching a path is slower
    return is_code(hit.path) or is_named(hit.path, ("Makefile", "Dockerfile"))


def _import_of(stem: str, suffix: str) -> str:
    name = re.escape(stem)
    if suffix == ".py":
        # The last form is a line of a list of imports in brackets.
        return rf"^\s*(?:from|import) [^#]*\b{name}\b|import_module\(.*\b{name}\b|^\s+{name},$"
    if suffix in (".java", ".kt", ".scala", ".cs", ".swift"):  # which need no import
        return rf"\b{name}\b"
    return rf"\b(?:import|from|require\w*|include|use|mod|source)\b.*\b{name}\b"
