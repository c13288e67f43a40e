"""Decoding a source file for a model, and encoding it again with unedited lines unchanged."""

import codecs
import re
from contextlib import suppress
from difflib import SequenceMatcher

HEAD_BYTES = 1024
"""How far into a file its encoding may be declared."""
# A coding line in one of the first two lines (Python, Ruby, Emacs, Vim), or XML's, HTML's or CSS's.
_DECLARATION = re.compile(
    rb"(?:(?:.*\n)?[ \t\f]*(?:#|//|/\*|--|;|%).*?coding[:=][ \t]*"
    rb"|<\?xml [^>]*encoding=[\"']|\s*<(?is:(?:.*?<)?meta [^>]*charset=)[\"']?|@charset \")"
    rb"([\w.-]+?)(?:-unix|-dos|-mac)?(?![\w.-])"
)
_ASCII = "a+b\\\n"
_RUNS = re.compile(r"[\x00-\x7f]+|[^\x00-\x7f]+")


def decode(raw: bytes) -> str:
    """The text, with LF line ends and no byte order mark."""
    return raw.removeprefix(codecs.BOM_UTF8).decode(_encoding(raw)).replace("\r\n", "\n")


def encode(text: str, like: bytes) -> bytes:
    """Encode an edited `decode(like)` with the same encoding, BOM and line ends as `like`.

    If the edit changes the declared encoding, the new one is used, and the rest of the file is
    converted unless it is valid in that already. Raises `UnicodeEncodeError`, which names the
    encoding, if that cannot hold the text.
    """
    body = like.removeprefix(codecs.BOM_UTF8)
    encoding = old_encoding = _encoding(like)
    old = _lines(body.decode(encoding))
    new = _lines(text)
    ending = "\r\n" if 2 * body.count(b"\r\n") > body.count(b"\n") else "\n"
    merged = [line.replace("\n", ending) for line in new]
    if b"\r\n" in body:
        plain = [line.replace("\r\n", "\n") for line in old]
        for was, now, length in SequenceMatcher(None, plain, new).get_matching_blocks():
            merged[now : now + length] = old[was : was + length]
    bom, declared = like[: len(like) - len(body)], declared_encoding(text.encode(errors="replace"))
    if not bom and declared != declared_encoding(like):
        encoding = declared or "utf-8"
    try:
        if encoding != old_encoding and _is_valid(body, encoding):
            return _redeclared("".join(merged), encoding, "".join(old), old_encoding)
        return bom + "".join(merged).encode(encoding)
    except UnicodeEncodeError as error:
        error.encoding = encoding  # in place of "charmap"
        raise


def is_binary(raw: bytes) -> bool:
    return b"\0" in raw[:8000]  # git's own rule


def declared_encoding(raw: bytes) -> str | None:
    """Return the encoding that the file names, if Python has it and it extends ASCII."""
    if found := _DECLARATION.match(raw[:HEAD_BYTES]):
        with suppress(LookupError, ValueError):
            if _ASCII.encode(name := found[1].decode()) == _ASCII.encode():
                return codecs.lookup(name).name
    return None


def _encoding(raw: bytes) -> str:
    """Return the likeliest encoding that gives these very bytes back."""
    for encoding in filter(None, (declared_encoding(raw), "utf-8", "cp1252")):
        if _is_valid(raw, encoding):
            return encoding
    return "latin-1"  # maps every byte to itself, so any other encoding survives


def _is_valid(raw: bytes, encoding: str) -> bool:
    try:
        return raw.decode(encoding).encode(encoding) == raw
    except UnicodeError:
        return False


def _redeclared(text: str, encoding: str, old: str, old_encoding: str) -> bytes:
    """Encode an edit that corrects a declaration: the old letters were misread, so keep the bytes.

    This goes by runs of letters and not by lines, since a whole page may be on one line.
    """
    kept = set(_RUNS.findall(old))
    return b"".join(
        run.encode(old_encoding if run in kept else encoding) for run in _RUNS.findall(text)
    )


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])
