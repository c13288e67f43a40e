"""A private git object store. Every state of the code is a tree id in it."""

import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import lru_cache
from os import fsdecode, fsencode
from pathlib import Path
from typing import NamedTuple

from mullover.core.errors import StoreError
from mullover.workspace.git import git

FILE_MODE = "100644"
LINK_MODE = "120000"
_FOLDER_MODE = "040000"

# Outranks the project's .gitattributes, so that a tree holds the bytes that were on disk.
_VERBATIM = "* -text -eol -filter -ident -working-tree-encoding\n"


class Entry(NamedTuple):
    mode: str
    oid: str
    size: int


class Hit(NamedTuple):
    path: str
    line: int
    text: str


class ObjectStore:
    """Paths are relative to the repository's top, with forward slashes."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.absolute()
        self.files = lru_cache(maxsize=4)(self._list_files)
        if not (path / "HEAD").exists():
            try:
                git("init", "--quiet", "--bare", "--template=", str(path))
                (path / "info").mkdir(exist_ok=True)
                (path / "info" / "attributes").write_text(_VERBATIM)
                (path / "info" / "binary").write_text("* -diff\n")
            except (subprocess.CalledProcessError, OSError):
                raise StoreError(
                    f"Cannot make {path}. "
                    "Check the disk's free space, or point MULLOVER_HOME elsewhere."
                ) from None

    def git(
        self,
        *args: str,
        stdin: bytes = b"",
        index: Path | None = None,
        work_tree: Path | None = None,
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        """Run git on this store, deaf to the user's configuration."""
        env = {
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_GLOBAL": "/dev/null",
            "GIT_CONFIG_NOSYSTEM": "1",
            "XDG_CONFIG_HOME": "/dev/null",
        }
        if index:
            env["GIT_INDEX_FILE"] = str(index)
        if work_tree:
            env["GIT_WORK_TREE"] = str(work_tree)
        try:
            return git(*args, cwd=work_tree or self.path, env=env, stdin=stdin, ok=ok)
        except subprocess.CalledProcessError as error:
            cause = error.stderr.decode(errors="replace").strip()
            raise StoreError(f"git failed on the snapshots in {self.path}: {cause}") from None

    def _list_files(self, tree: str) -> Mapping[str, Entry]:
        files = {}
        for row in self.git("ls-tree", "-r", "-l", "-z", tree).split(b"\0")[:-1]:
            facts, path = row.split(b"\t", 1)
            mode, _, oid, size = facts.decode().split()
            files[fsdecode(path)] = Entry(mode, oid, int(size))
        return files

    def mode(self, tree: str, path: str) -> str | None:
        """The git mode of a file, link or folder, or None if nothing is there."""
        return self.git("ls-tree", "-z", tree, "--", path).partition(b" ")[0].decode() or None

    def read(self, tree: str, path: str) -> bytes | None:
        """A file's bytes or a link's target, or None if neither is there."""
        return self.read_many(tree, [path]).get(path)

    def read_many(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of the files that exist, read by one process."""
        wanted = [path for path in paths if "\n" not in path and "\0" not in path]
        names = b"".join(fsencode(f"{tree}:{path}\n") for path in wanted)
        stream, position, found = self.git("cat-file", "--batch", stdin=names), 0, {}
        for path in wanted:
            line_end = stream.index(b"\n", position)
            header, position = stream[position:line_end], line_end + 1
            if header.endswith(b" missing"):
                continue
            _, kind, size = header.split()
            if kind == b"blob":
                found[path] = stream[position : position + int(size)]
            position += int(size) + 1
        return found

    def write(self, tree: str, changes: Mapping[str, bytes | None]) -> str:
        """The tree with these files replaced, added or, for None, removed."""
        return self._rewrite(tree, changes) or self._make_tree({})

    def _rewrite(self, tree: str | None, changes: Mapping[str, bytes | None]) -> str | None:
        # Only the folders on the way to a change are rebuilt, so the cost follows the edit.
        rows = self.git("ls-tree", "-z", tree).split(b"\0")[:-1] if tree else []
        entries = {
            fsdecode(name): facts.decode().split()
            for facts, name in (row.split(b"\t", 1) for row in rows)
        }
        below: dict[str, dict[str, bytes | None]] = {}
        for path, content in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = content
            elif content is None:
                entries.pop(name, None)
            else:
                oid = self.git("hash-object", "-w", "--stdin", stdin=content).decode().strip()
                mode, kind, _ = entries.get(name, [FILE_MODE, "blob", ""])
                entries[name] = [mode if kind == "blob" else FILE_MODE, "blob", oid]
        for name, inner in below.items():
            _, kind, oid = entries.pop(name, ["", "", ""])
            if folder := self._rewrite(oid if kind == "tree" else None, inner):
                entries[name] = [_FOLDER_MODE, "tree", folder]
        return self._make_tree(entries) if entries else None

    def _make_tree(self, entries: Mapping[str, list[str]]) -> str:
        rows = (fsencode(f"{' '.join(facts)}\t{name}\0") for name, facts in entries.items())
        return self.git("mktree", "-z", stdin=b"".join(rows)).decode().strip()

    def changed(self, old: str, new: str) -> list[str]:
        names = self.git("diff-tree", "-r", "--name-only", "-z", old, new)
        return [fsdecode(name) for name in names.split(b"\0")[:-1]]

    def diff(self, old: str, new: str) -> str:
        """A patch that `git apply` takes."""
        return "".join(self._diff_file(old, new, path) for path in self.changed(old, new))

    def _diff_file(self, old: str, new: str, path: str) -> str:
        command = ("diff-tree", "-r", "--patch", "--binary", old, new, "--", path)
        try:
            return self.git(*command).decode()
        except UnicodeDecodeError:
            # Text cannot carry these bytes, but git's binary form can.
            return self.git("-c", "core.attributesFile=info/binary", *command).decode()

    def patched(self, tree: str, patch: str) -> str:
        """The tree that `git apply` makes of this one."""
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(scratch) / "index"
            self.git("read-tree", tree, index=index)
            self.git("apply", "--cached", "--whitespace=nowarn", stdin=patch.encode(), index=index)
            return self.git("write-tree", index=index).decode().strip()

    def grep(self, tree: str, words: Iterable[str], *, whole_words: bool = True) -> list[Hit]:
        """The lines of text files that hold any of these literal strings."""
        patterns = "".join(f"{word}\n" for word in words if word.strip())
        if not patterns:
            return []
        flags = ["-I", "-n", "-z", "-F", *(["-w"] if whole_words else []), "-f", "-"]
        output = self.git("grep", *flags, tree, stdin=patterns.encode(), ok=(0, 1))
        rows = (row.split(b"\0", 2) for row in output.split(b"\n") if row.count(b"\0") >= 2)
        return [
            Hit(fsdecode(name).removeprefix(f"{tree}:"), int(line), text.decode(errors="replace"))
            for name, line, text in rows
        ]
