"""A private git object store. Every state of the code is a tree id in it."""

import hashlib
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from os import fsdecode, fsencode
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from mullover.core.errors import StoreError
from mullover.workspace.git import fields_by_path, git
from mullover.workspace.index import Index
from mullover.workspace.source import is_binary
from mullover.workspace.text_search import holds, matching_lines

FILE_MODE = "100644"
PROGRAM_MODE = "100755"
LINK_MODE = "120000"
SUBMODULE_MODE = "160000"
FOLDER_MODE = "040000"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
MAX_KEPT_BYTES = 100 * 1024**2
"""A tree up to this size is searched in memory."""

# Outranks the project's .gitattributes, so that a tree holds the bytes that were on disk.
_VERBATIM = "* -text -eol -filter -ident -working-tree-encoding\n"
_NEXT_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)


class GitObject(NamedTuple):
    """A file, a link or a folder."""

    mode: str
    oid: str


class Entry(NamedTuple):
    mode: str
    oid: str
    size: int


class Hit(NamedTuple):
    path: str
    line: int
    text: str


class ObjectStore:
    """A bare git repository. Paths are relative to the project's root, with forward slashes.

    Only `files` and the searches read a whole tree. The rest cost only for the paths involved.
    """

    def __init__(self, path: Path) -> None:
        self.path = path = path.absolute()
        self.files = lru_cache(maxsize=4)(self._list_files)
        """Every file and link of a tree, by its path."""
        self.changes = lru_cache(maxsize=4)(self._list_changes)
        """What the second tree has at each path that differs, folders too."""
        self._kept: dict[str, bytes] = {}
        self._children = lru_cache(maxsize=4096)(self._list_children)
        if not (path / "HEAD").exists():
            try:
                sha1 = {"GIT_DEFAULT_HASH": "sha1"}
                git("init", "--quiet", "--bare", "--template=", str(path), env=sha1)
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
        env: Mapping[str, str] = {},
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        """Run git on this store, ignoring the user's git configuration."""
        env = {
            **env,
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_GLOBAL": "/dev/null",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_PARAMETERS": "",
            "XDG_CONFIG_HOME": "/dev/null",
            # Else glibc hands zlib's memory back to the kernel after every file that is packed.
            "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
            "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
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
        rows = fields_by_path(self.git("ls-tree", "-r", "-l", "-z", tree))
        return {path: Entry(mode, oid, int(size)) for path, (mode, _, oid, size) in rows.items()}

    def _list_children(self, tree: str) -> Mapping[str, GitObject]:
        rows = fields_by_path(self.git("ls-tree", "-z", tree))
        return {name: GitObject(mode, oid) for name, (mode, _, oid) in rows.items()}

    def node(self, tree: str, path: str) -> GitObject | None:
        found: GitObject | None = GitObject(FOLDER_MODE, tree)
        for name in path.split("/"):
            if not found or found.mode != FOLDER_MODE:
                return None
            found = self._children(found.oid).get(name)
        return found

    def mode(self, tree: str, path: str) -> str | None:
        """The git mode of a file, link or folder, or None if nothing is there."""
        return node.mode if (node := self.node(tree, path)) else None

    def read(self, tree: str, path: str) -> bytes | None:
        """A file's bytes or a link's target, or None if neither is there."""
        return self.read_many(tree, [path]).get(path)

    def read_many(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Read those of the files that exist, with one git process."""
        names = {}
        for path in paths:
            if path.isprintable():
                names[path] = f"{tree}:{path}"
            elif node := self.node(tree, path):  # its name might not fit on a line
                names[path] = node.oid
        return self._read_objects(names)

    def _read_objects(self, names: Mapping[str, str]) -> dict[str, bytes]:
        """Replace each value, which names an object to git, with that file's bytes."""
        request = fsencode("".join(f"{name}\n" for name in names.values()))
        stream, position, found = self.git("cat-file", "--batch", "--buffer", stdin=request), 0, {}
        for path in names:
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
        nodes: dict[str, GitObject | None] = dict.fromkeys(changes)
        for path, content in changes.items():
            if content is not None:
                mode = self.mode(tree, path)
                kept = mode if mode and mode != FOLDER_MODE else FILE_MODE
                nodes[path] = GitObject(kept, self.put("blob", content))
        return self.with_objects(tree, nodes)

    def move(self, tree: str, path: str, to: str) -> str:
        """The tree with a file renamed. It keeps its mode."""
        return self.with_objects(tree, {path: None, to: self.node(tree, path)})

    def with_objects(self, tree: str, files: Mapping[str, GitObject | None]) -> str:
        """Return the tree with these objects set or removed. Only their folders are rebuilt."""
        children = dict(self._children(tree))
        below: dict[str, dict[str, GitObject | None]] = {}
        for path, node in files.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = node
            elif node:
                children[name] = node
            else:
                children.pop(name, None)
        for name, inner in below.items():
            mode, oid = children.get(name, (None, EMPTY_TREE))
            folder = self.with_objects(oid if mode == FOLDER_MODE else EMPTY_TREE, inner)
            if folder != EMPTY_TREE:
                children[name] = GitObject(FOLDER_MODE, folder)
            elif mode == FOLDER_MODE:
                del children[name]
        return self.put("tree", _tree_object(children))

    def put(self, kind: str, body: bytes) -> str:
        """Write a loose object directly, to avoid starting a process for each."""
        data = f"{kind} {len(body)}\0".encode() + body
        oid = hashlib.sha1(data, usedforsecurity=False).hexdigest()
        file = self.path / "objects" / oid[:2] / oid[2:]
        try:
            if not file.exists():
                file.parent.mkdir(exist_ok=True)
                draft = file.with_name(f"tmp_obj_{uuid4().hex}")
                draft.write_bytes(zlib.compress(data, 1))
                draft.replace(file)
        except OSError as error:
            raise StoreError(
                f"Cannot write to the snapshots in {self.path}: {error.strerror}. "
                "Check its free space and permissions."
            ) from None
        return oid

    def changed(self, old: str, new: str) -> list[str]:
        """The files and links that differ."""
        names = self.git("diff-tree", "-r", "--name-only", "-z", old, new)
        return [fsdecode(name) for name in names.split(b"\0")[:-1]]

    def _list_changes(self, old: str, new: str) -> Mapping[str, GitObject | None]:
        fields = self.git("diff-tree", "-r", "-t", "-z", old, new).split(b"\0")[:-1]
        found: dict[str, GitObject | None] = {}
        for facts, path in zip(fields[::2], map(fsdecode, fields[1::2]), strict=True):
            _, mode, _, oid, status = facts.decode().split()
            # A file that becomes a folder is listed twice: as deleted, and as added.
            found[path] = found.get(path) if status == "D" else GitObject(mode, oid)
        return found

    def diff(self, old: str, new: str) -> str:
        """Return a patch that `git apply` accepts."""
        command = ("diff-tree", "-r", "--patch", "--binary", old, new)
        patch = self.git(*command)
        if not _is_text(patch):
            # Text cannot carry some file's bytes, but git's binary form can.
            packed = self.git("-c", "core.attributesFile=info/binary", *command)
            forms = zip(_NEXT_FILE.split(patch), _NEXT_FILE.split(packed), strict=True)
            patch = b"".join(plain if _is_text(plain) else binary for plain, binary in forms)
        return patch.decode()

    def patched(self, tree: str, patch: str) -> str:
        """The tree that `git apply` makes of this one, given a patch from `diff`."""
        counts = self.git("apply", "--numstat", "-z", stdin=patch.encode())
        paths = [fsdecode(row.split(b"\t", 2)[2]) for row in counts.split(b"\0")[:-1]]
        before = {path: self.node(tree, path) for path in paths}
        with _index_of({p: n for p, n in before.items() if n and n.mode != FOLDER_MODE}) as index:
            self.git("apply", "--cached", "--whitespace=nowarn", stdin=patch.encode(), index=index)
            rows = fields_by_path(self.git("ls-files", "--stage", "-z", index=index))
        after = {path: GitObject(mode, oid) for path, (mode, oid, _) in rows.items()}
        return self.with_objects(tree, dict.fromkeys(paths) | after)

    def check_out(self, files: Mapping[str, GitObject], folder: Path) -> None:
        """Write these files and links under `folder`."""
        with _index_of(files) as index:
            self.git("checkout-index", "--force", "--all", index=index, work_tree=folder)

    def grep(self, tree: str, words: Iterable[str], *, whole_words: bool = True) -> list[Hit]:
        """The lines of text files that hold any of these literal strings."""
        if not (needles := _needles(words)):
            return []
        if (texts := self._texts(tree)) is not None:
            return [
                Hit(path, line, text.decode(errors="replace"))
                for path, content in _holding(texts, needles)
                for line, text in matching_lines(content, needles, whole_words=whole_words)
            ]
        output = self._git_grep("-n", tree, needles, whole_words)
        rows = (row.split(b"\0", 2) for row in output.split(b"\n") if row.count(b"\0") >= 2)
        return [
            Hit(fsdecode(name).removeprefix(f"{tree}:"), int(line), text.decode(errors="replace"))
            for name, line, text in rows
        ]

    def grep_files(self, tree: str, words: Iterable[str], *, whole_words: bool) -> list[str]:
        """The text files that hold any of these literal strings."""
        if not (needles := _needles(words)):
            return []
        if (texts := self._texts(tree)) is not None:
            found = _holding(texts, needles)
            return [path for path, text in found if holds(text, needles, whole_words=whole_words)]
        names = self._git_grep("-l", tree, needles, whole_words).split(b"\0")[:-1]
        return [fsdecode(name).removeprefix(f"{tree}:") for name in names]

    def _git_grep(self, form: str, tree: str, needles: list[bytes], whole_words: bool) -> bytes:
        flags = [form, "-I", "-z", "-F", *(["-w"] if whole_words else []), "-f", "-"]
        return self.git("grep", *flags, tree, stdin=b"\n".join(needles), ok=(0, 1))

    def _texts(self, tree: str) -> dict[str, bytes] | None:
        """The tree's text files, or None if they are too large to keep in memory.

        A run searches dozens of times, and git would unpack every file for each search.
        """
        files = {path: entry for path, entry in self.files(tree).items() if entry.mode != LINK_MODE}
        if sum(entry.size for entry in files.values()) > MAX_KEPT_BYTES:
            return None
        new = {entry.oid: entry.oid for entry in files.values() if entry.oid not in self._kept}
        for oid, content in (self._read_objects(new) if new else {}).items():
            self._kept[oid] = b"" if is_binary(content) else content
        return {path: self._kept[entry.oid] for path, entry in files.items()}


def _needles(words: Iterable[str]) -> list[bytes]:
    lines = (line for word in words if word.strip() for line in word.split("\n"))
    return [
        needle for line in lines if (needle := line.removesuffix("\r").encode(errors="replace"))
    ]


def _holding(texts: Mapping[str, bytes], needles: list[bytes]) -> list[tuple[str, bytes]]:
    paths = {path for needle in needles for path, text in texts.items() if needle in text}
    return [(path, text) for path, text in texts.items() if path in paths]


@contextmanager
def _index_of(files: Mapping[str, GitObject]) -> Iterator[Path]:
    index = Index()
    for path in sorted(files):
        index.put(path, *files[path])
    with tempfile.TemporaryDirectory() as scratch:
        index.write(file := Path(scratch, "index"))
        yield file


def _tree_object(children: Mapping[str, GitObject]) -> bytes:
    def order(name: str) -> bytes:
        return fsencode(f"{name}/" if children[name].mode == FOLDER_MODE else name)

    rows = ((name, *children[name]) for name in sorted(children, key=order))
    return b"".join(
        fsencode(f"{mode.lstrip('0')} {name}\0") + bytes.fromhex(oid) for name, mode, oid in rows
    )


def _is_text(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
