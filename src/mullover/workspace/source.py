"""Decoding a source file for a model, and encoding it again with unedited lines unchanged."""

import codecs
from difflib import SequenceMatcher


def decode(raw: bytes) -> str:
    """The text, with LF line ends and no byte order mark."""
    body = raw.removeprefix(codecs.BOM_UTF8)
    return body.decode(_encoding(body)).replace("\r\n", "\n")


def encode(text: str, like: bytes) -> bytes:
    """Encode an edited `decode(like)` with the same encoding, BOM and line ends as `like`.

    Raises `UnicodeEncodeError` if the file's encoding cannot hold the new text.
    """
    body = like.removeprefix(codecs.BOM_UTF8)
    encoding = _encoding(body)
    old = _lines(body.decode(encoding))
    new = _lines(text)
    ending = "\r\n" if 2 * body.count(b"\r\n") > body.count(b"\n") else "\n"
    merged = [line.replace("\n", ending) for line in new]
    if b"\r\n" in body:
        plain = [line.replace("\r\n", "\n") for line in old]
        for was, now, length in SequenceMatcher(None, plain, new).get_matching_blocks():
            merged[now : now + length] = old[was : was + length]
    return like[: len(like) - len(body)] + "".join(merged).encode(encoding)


def is_binary(raw: bytes) -> bool:
    return b"\0" in raw[:8000]


def _encoding(raw: bytes) -> str:
    try:
        raw.decode()
    except UnicodeDecodeError:
        return "latin-1"  # maps every byte to itself, so any legacy encoding survives
    return "utf-8"


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])
