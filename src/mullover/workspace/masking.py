"""Masking private text in what commands print and write. It stops accidents, not an adversary."""

import json
import os
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, pairwise
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from mullover.core.paths import is_secret
from mullover.workspace import source
from mullover.workspace.commits import Commits
from mullover.workspace.private_files import SHORTEST_CREDENTIAL, credentials_in, private_texts
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import ObjectStore

_MAX_SCANNED = 500
"""Credentials that are looked for anywhere. Other text is found by its longest word."""
_MAX_LOOK_UPS = 100
"""Texts in one output that git searches the source for. The rest must be whole lines of it."""
_MAX_SOURCE_BYTES = 32 * 1024**2
_SHORTEST_FRAGMENT = 5
_RUN = 10
"""So many characters of a random credential give a word away as a part of it."""

_WORD = re.compile(r"\w+")
_TOKEN = re.compile(rf"[A-Za-z0-9+/_-]{{{_RUN},}}")
_RANDOM = re.compile(r"\d[A-Za-z]|[a-z][A-Z]")
_PLAIN_WORD = re.compile(r"[a-z_]+")
_ELLIPSIS = re.compile(r"(?<!\.)\.\.\.(?!\.)|…")
_JSON_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')

Substitute = Callable[[str], str]


class Mask:
    """Hides the values of `--env`, and the lines and values of ignored and mounted text files.

    What the project's source holds too is no secret, so build output hides no traceback.
    """

    def __init__(
        self,
        store: ObjectStore,
        snapshot: Snapshot,
        env: Mapping[str, str],
        mounts: Sequence[Path],
        commits: Commits | None = None,
    ) -> None:
        """With `commits`, it also hides what those files held earlier in the history."""
        self._store, self._snapshot = store, snapshot
        self._labels: dict[str, str] = {}
        self._scanned: list[str] = []
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for name, value in env.items():
            # A path in the repository is no secret, and tracebacks need it.
            if len(value) >= SHORTEST_CREDENTIAL and not Path(value).is_relative_to(snapshot.root):
                self._add(_spellings(value), f"${name}", is_credential=True)
        self._is_public = dict.fromkeys(self._labels, False)
        for name, value in env.items():
            for part in credentials_in(value) if value in self._labels else ():
                self._add(_spellings(part), f"${name}", is_credential=True)
        for text, file, is_credential in private_texts(store, snapshot, mounts, commits):
            forms = _spellings(text) if is_credential else [text]
            self._add(forms, f"[masked: {file}]", is_credential=is_credential)

    def text(self, text: str) -> str:
        return substitute(text) if (substitute := self._substitute_for([text])) else text

    def file(self, name: str, data: bytes) -> bytes:
        """Mask a file that a command wrote. XML, JSON and JSON lines keep their structure.

        A binary file keeps its size and offsets: stars take the place of the private bytes.
        """
        if not self._labels:
            return data
        if name.endswith(".xml"):
            with suppress(ElementTree.ParseError, LookupError, ValueError):
                return self._xml(data)
        text = data.decode(errors="surrogateescape")
        if source.is_binary(data):
            masked = _replaced(self._private_in(text), text, starred=True)
        else:
            masked = self._json(text) if _is_json(text) else self.text(text)
        return masked.encode(errors="surrogateescape")

    def _json(self, text: str) -> str:
        strings = {}
        for literal in set(_JSON_STRING.findall(text)):
            # A plain word is a key or a status, which the file's reader must recognise.
            if not _PLAIN_WORD.fullmatch(literal[1:-1]):
                with suppress(ValueError):
                    strings[literal] = json.loads(literal)
        if not (substitute := self._substitute_for(strings.values())):
            return text
        swaps = {
            k: json.dumps(new) for k, old in strings.items() if (new := substitute(old)) != old
        }
        return _JSON_STRING.sub(lambda literal: swaps.get(literal[0], literal[0]), text)

    def _xml(self, data: bytes) -> bytes:
        document = ElementTree.fromstring(data)
        attributes = [(e, name) for e in document.iter() for name in e.attrib if name != "status"]
        texts = [*document.itertext(), *(element.attrib[name] for element, name in attributes)]
        if not (substitute := self._substitute_for(texts)):
            return data
        for element, name in attributes:
            element.set(name, substitute(element.attrib[name]))
        for element in document.iter():
            element.text, element.tail = (t and substitute(t) for t in (element.text, element.tail))
        return bytes(ElementTree.tostring(document, encoding="utf-8"))

    def _add(self, forms: Iterable[str], label: str, *, is_credential: bool) -> None:
        for form in forms:
            if form in self._labels:
                continue
            self._labels[form] = label
            if is_credential and len(self._scanned) < _MAX_SCANNED:
                self._scanned.append(form)
            elif words := _WORD.findall(form):
                self._by_word[max(words, key=len)].append(form)

    def _substitute_for(self, texts: Iterable[str]) -> Substitute | None:
        """Return what masks each of these texts, or None if they hold nothing private."""
        labels = self._private_in("\n".join(texts))
        return partial(_replaced, labels) if labels else None

    def _private_in(self, whole: str) -> dict[re.Pattern[str], str]:
        """Return a pattern for each private part of the text, with its label."""
        words = set(_WORD.findall(whole)) if self._by_word else set()
        likely = [text for word in words & self._by_word.keys() for text in self._by_word[word]]
        found = {_pattern(text): text for text in (*self._scanned, *likely) if text in whole}
        found |= _fragments(whole, self._scanned)
        slices = self._slices(whole)
        self._look_up([*found.values(), *slices, *slices.values()])
        found |= {re.escape(s): text for s, text in slices.items() if not self._is_public[s]}
        return {re.compile(p): self._labels[t] for p, t in found.items() if not self._is_public[t]}

    def _slices(self, text: str) -> dict[str, str]:
        """Return each word that is cut from a long credential with no ellipsis, as in a diff."""
        runs = self._random_runs
        return {
            word: credential
            for word in (set(_TOKEN.findall(text)) if runs else ())
            if (credential := runs.get(word[:_RUN]) or runs.get(word[-_RUN:]))
            and credential not in word
        }

    @cached_property
    def _random_runs(self) -> dict[str, str]:
        return {
            run: credential
            for credential in self._scanned
            for token in _TOKEN.findall(credential)
            if len(token) >= 2 * _RUN
            for at in range(len(token) - _RUN + 1)
            if _RANDOM.search(run := token[at : at + _RUN])
        }

    def _look_up(self, texts: Iterable[str]) -> None:
        """Note which of these name a file, or stand in the project's source."""
        snapshot, new = self._snapshot, sorted(set(texts) - self._is_public.keys())
        public = {text for text in new if _names_a_file(snapshot, text)}
        # Many at once are usually a source file that has a copy among the build output.
        known = "\n".join(self._source_lines.intersection(new)) if len(new) > _MAX_LOOK_UPS else ""
        public.update(text for text in new if text in known)
        asked = [text for text in new if text not in public][:_MAX_LOOK_UPS]
        hits = self._store.grep(snapshot.tree, asked, whole_words=False)
        lines = "\n".join({hit.text for hit in hits if not is_secret(hit.path)})
        self._is_public |= {text: text in public or text in lines for text in new}

    @cached_property
    def _source_lines(self) -> set[str]:
        tree = self._snapshot.tree
        sizes = {path: entry.size for path, entry in self._store.files(tree).items()}
        paths = sorted((path for path in sizes if not is_secret(path)), key=sizes.__getitem__)
        fitting = bisect(list(accumulate(map(sizes.__getitem__, paths))), _MAX_SOURCE_BYTES)
        texts = map(source.decode, self._store.read_many(tree, paths[:fitting]).values())
        return {line.strip() for text in texts for line in text.split("\n")}


def _replaced(labels: Mapping[re.Pattern[str], str], text: str, *, starred: bool = False) -> str:
    """Replace each match with its label. Matches that overlap get one label together."""
    spans = [(*m.span(), label) for p, label in labels.items() for m in p.finditer(text)]
    parts, done = [], 0
    for start, end, label in sorted(spans):
        if starred:
            hidden = text[max(start, done) : end].encode(errors="surrogateescape")
            parts += [text[done:start], "*" * len(hidden)]
        elif start >= done:
            parts += [text[done:start], label]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _spellings(value: str) -> list[str]:
    """Return the value as it is, as programs escape it, and as it is read from a literal."""
    escaped = (json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe=""))
    return [value, *escaped, re.sub(r"\\(\W)", r"\1", value)]


def _fragments(text: str, values: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield a pattern for each start or end of a value at an ellipsis, as pytest leaves them."""
    pieces = _ELLIPSIS.split(text)
    cuts = set(pairwise(pieces))
    for value in values if cuts else ():
        head, tail = value[:_SHORTEST_FRAGMENT], value[-_SHORTEST_FRAGMENT:]
        sizes = range(_SHORTEST_FRAGMENT, len(value))
        for before, after in cuts if head in text or tail in text else ():
            for size in sizes if head in before[-len(value) :] else ():
                if before.endswith(value[:size]):
                    yield rf"{re.escape(value[:size])}(?=\.\.\.|…)", value
            for size in sizes if tail in after[: len(value)] else ():
                if after.startswith(value[-size:]):
                    yield rf"(?:(?<=\.\.\.)|(?<=…)){re.escape(value[-size:])}", value


def _pattern(text: str) -> str:
    """Match the text anywhere, unless it is a word: "secret" must not hide "secretary"."""
    if _PLAIN_WORD.fullmatch(text):
        return rf"(?:(?<![a-z])|(?<=\\[nrt])){text}(?![a-z])"
    return re.escape(text)


def _names_a_file(snapshot: Snapshot, text: str) -> bool:
    """Whether it is a path, or the id of a test."""
    path = text.partition("::")[0] or text
    return any(os.path.lexists(snapshot.root / top / path) for top in {"", snapshot.subfolder})


def _is_json(text: str) -> bool:
    for start in (text.partition("\n")[0], text):
        with suppress(ValueError, RecursionError):
            json.loads(start)
            return start.lstrip().startswith(("{", "[", '"'))
    return False
