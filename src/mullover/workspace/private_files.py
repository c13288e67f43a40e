"""The text that commands can read and models must not: ignored, mounted and secret files."""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import NamedTuple

from mullover.core.paths import is_cache, is_dependency, is_secret
from mullover.core.text import storable
from mullover.workspace import source
from mullover.workspace.commits import Commits
from mullover.workspace.git import ignored_among
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import LINK_MODE, ObjectStore

# Ignored folders can be huge, so only so much is read, with the likeliest files first.
MAX_ENTRIES = 20_000
MAX_BYTES = 1024**2
MAX_FILE_BYTES = 64 * 1024
MAX_COMMITS = 5000
_OPENING_COST = 1024  # in bytes, which is also enough to tell a binary file

# To hide "1", "true" or "development" would garble the output, and keep nothing secret.
SHORTEST_CREDENTIAL = 6
_SHORTEST_VALUE = 10
_SHORTEST_LINE = 16
_LONGEST = 2000

_PACKAGE_FOLDERS = frozenset({".git", "site-packages", "vendor", "bower_components", "Pods"})
_SETTINGS = re.compile(
    r"env|conf|setting|secret|cred|local|passw|token|key|\.(ini|cfg|toml|ya?ml|properties)$", re.I
)
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|rb|php|go|rs|java|c|cc|cpp|h|html?|css)$")
_LOG = re.compile(r"\.(log|out)(\.\d+)?$")

_CREDENTIAL_NAME = re.compile(
    r"(?i:pass(word|wd|phrase)?|pwd?|secret|token|.key|credentials?|auth(orization)?|salt)(?![a-z])"
)
_KEY = r"(?<![\w.-])(?P<key>[\w.-]+)"
_STRING = r"""[bru]?(?P<quote>["'`])(?P<value>(\\.|[^\\])*?)(?P=quote)"""
_QUOTED = re.compile(rf"""{_KEY}["'\]]*(: *\w+)? *(=>|:?=|:) *{_STRING}""")
_ARGUMENTS = re.compile(rf"""\(["']{_KEY}["'], *{_STRING}""")
_ELEMENT = re.compile(r"<(?P<key>[\w.-]+)>(?P<value>[^<]+)</")
_BARE = re.compile(rf"""(export |- )?{_KEY}[ \t]*[=:][ \t]*(?P<value>[^\s"'].*?)([ \t]+#.*)?$""")
_IN_URL = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_BY_NAME = re.compile(rf"""{_KEY}(=|(?<=password) +|(?<=Bearer) )(?P<value>[^\s&;,"']+)""")
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.-]{8,}")
_ORDINARY = re.compile(r"[A-Za-z_]+|[\W\d_]+")


class PrivateText(NamedTuple):
    text: str
    file: str
    is_credential: bool


def private_texts(
    store: ObjectStore, snapshot: Snapshot, mounts: Iterable[Path], commits: Commits | None
) -> Iterator[PrivateText]:
    """Yield the lines and values that are distinctive enough to be masked.

    With `commits`, also those that such files had when they were committed.
    """
    old = _old_contents(snapshot, commits) if commits else ()
    for name, raw in chain(_within_limit(_contents(store, snapshot, mounts)), _within_limit(old)):
        is_code = bool(_CODE.search(name))
        # An old report repeats what a check prints, and must not hide that.
        is_report = bool(_LOG.search(name)) or b"<testsuite" in raw
        for line in dict.fromkeys(map(str.strip, _text(raw).split("\n"))):
            for text, is_credential in _parts(line, is_code=is_code):
                if is_credential or not is_report:
                    yield PrivateText(text, name, is_credential)


def credentials_in(value: str) -> Iterator[str]:
    """Yield what may be printed apart from a variable's value: a URL's password, a key's lines."""
    for line in map(str.strip, value.replace("\\n", "\n").split("\n")):
        yield from (text for text, is_credential in _parts(line, is_code=False) if is_credential)


def _parts(line: str, *, is_code: bool) -> Iterator[tuple[str, bool]]:
    """Yield the line and its values, each with whether it is likely to be a credential."""
    # Minified data is searched in pieces, which keeps the patterns' time linear.
    pieces = [line[at : at + _LONGEST] for at in range(0, len(line), _LONGEST // 2)]
    patterns = (_QUOTED, _ARGUMENTS, _ELEMENT, *(() if is_code else (_BY_NAME,)))
    settings = [m for piece in pieces for pattern in patterns for m in pattern.finditer(piece)]
    if not is_code and len(line) <= _LONGEST and (bare := _BARE.match(line)):
        settings.append(bare)
    names_credential = False
    for setting in settings:
        value = setting["value"].strip()
        if setting["key"] == "Bearer" or _CREDENTIAL_NAME.search(setting["key"]):
            names_credential = True
            if len(value) >= SHORTEST_CREDENTIAL:
                yield value, True
        elif len(value) >= _SHORTEST_VALUE and not _ORDINARY.fullmatch(value):
            yield value, bool(_OPAQUE.fullmatch(value))
    for password in _IN_URL.findall(line):
        if len(password) >= SHORTEST_CREDENTIAL:
            yield password, True
    if len(line) > _LONGEST:
        return
    if _OPAQUE.fullmatch(line):  # a token in a file of its own, or a line of a key
        yield line, True
    elif names_credential or (len(line) >= _SHORTEST_LINE and not _ORDINARY.fullmatch(line)):
        yield line, False


def _contents(
    store: ObjectStore, snapshot: Snapshot, mounts: Iterable[Path]
) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the start of each text file."""
    files = store.files(snapshot.tree).items()
    tracked = (p for p, entry in files if entry.mode != LINK_MODE and is_secret(p))
    tops = [*mounts, *(snapshot.root / path for path in (*tracked, *snapshot.extras))]
    for path in sorted(_files(tops), key=lambda path: not _holds_settings(path)):
        raw = b""
        with suppress(OSError), path.open("rb") as file:
            raw = file.read(_OPENING_COST)
            raw = raw + file.read(MAX_FILE_BYTES - len(raw)) if _text(raw) else b""
        yield storable(path.name), raw


def _old_contents(snapshot: Snapshot, commits: Commits) -> Iterator[tuple[str, bytes]]:
    """Yield the committed versions of the files that are secret, or are ignored by now."""
    versions = commits.versions(MAX_COMMITS)
    gone = set(versions.values()) - commits.store.files(snapshot.tree).keys()
    ignored = ignored_among(snapshot.root, sorted(gone))
    paths = {
        oid: PurePath(path)
        for oid, path in versions.items()
        if (is_secret(path) or path in ignored) and not _is_in_package(path)
    }
    likeliest = sorted(paths, key=lambda oid: not _holds_settings(paths[oid]))
    for oid, raw in commits.blobs(likeliest[: MAX_BYTES // _OPENING_COST], MAX_FILE_BYTES):
        yield storable(paths[oid].name), raw


def _is_in_package(path: str) -> bool:
    return not {*_PACKAGE_FOLDERS, "node_modules"}.isdisjoint(path.split("/"))


def _text(raw: bytes) -> str:
    """Return the file's text, or nothing if it is binary."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell writes
        return raw.decode("utf-16", errors="replace")
    return "" if source.is_binary(raw) else source.decode(raw)


def _within_limit(files: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    left = MAX_BYTES
    for name, raw in files:
        yield name, raw
        if (left := left - max(len(raw), _OPENING_COST)) <= 0:
            return


def _holds_settings(path: PurePath) -> bool:
    return is_secret(path.name) or bool(_SETTINGS.search(path.name))


def _files(tops: list[Path]) -> Iterator[Path]:
    """Yield the files at or under these paths, the shallowest first."""
    queue, left = deque(tops), MAX_ENTRIES
    while queue:
        path = queue.popleft()
        with suppress(OSError):
            if path.is_file():
                yield path
            elif left and not _is_exempt(path):
                with os.scandir(path) as entries:
                    # A share of what is left, so that one huge folder leaves room for the next.
                    listed = sorted(islice(entries, left // 4 + 1), key=lambda entry: entry.name)
                left -= len(listed)
                queue.extend(Path(entry) for entry in listed if not entry.is_symlink())


def _is_exempt(folder: Path) -> bool:
    is_installation = (folder / "bin").is_dir() and (folder / "lib").is_dir()
    is_packages = folder.name in _PACKAGE_FOLDERS or is_dependency(folder)
    return is_installation or is_packages or is_cache(folder.name)
