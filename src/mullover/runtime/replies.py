"""Parsing a model's text. Nothing here guesses: it returns a value, or raises `ParseError`."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any


class ParseError(Exception):
    """The reply does not say what was asked. The message is fit to send back to the model."""


class Refusal(ParseError):
    """The model or its provider declined, so asking the same again is no use."""


MAX_DEPTH = 32
_MOST_FALSE_STARTS = 200  # each may be read to the reply's end
_LARGEST_SCALE = 1000
_THINKING_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
}

# A model that loops writes long runs of one thing, so no pattern may read a run more than once.
_MARKUP = r"[\s*_`\"'\[(]*"
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_FENCE = re.compile(r"^[ \t]*(```+)[^\n`]*\n(.*?)(?:^[ \t]*\1[ \t\r]*$|\Z)", re.S | re.M)
_NEGATION = re.compile(r"(?:\b(?:not|never|hardly)|n't)\s+(?:\w+\s+)?$", re.I)


def visible(reply: str) -> str:
    """Remove private reasoning, whose opening tag may be in the template and not the reply."""
    for opening, closing in _THINKING_TAGS.items():
        if reply.lstrip().startswith(opening):
            return reply.partition(closing)[2].lstrip("\n")
    for opening, closing in _THINKING_TAGS.items():
        before, closed, after = reply.partition(closing)
        # In code or JSON the tag is content, as in a patch to a parser of such tags.
        in_code = before.count("```") % 2 or before.rpartition("\n")[2].count("`") % 2
        quoted = in_code or before.lstrip().startswith("{") or opening in before
        if closed and not quoted:
            return after.lstrip("\n")
    return reply


def _labelled(labels: str, value: str, text: str) -> list[re.Match[str]]:
    pattern = rf"(?<!\w)(?:{labels})(?:{_MARKUP}[:=]|\s+is\b(?:[*_ ]{{0,3}}:)?){_MARKUP}{value}"
    return list(re.finditer(pattern, text, re.I))


def _stated(labels: str, value: str, text: str) -> re.Match[str] | None:
    """Return the last such value under a label, or one that is the whole reply."""
    matches = _labelled(labels, value, text)
    return matches[-1] if matches else re.fullmatch(rf"\W*?{value}\W*", text, re.I)


def score(text: str, label: str = "score|rating|점수") -> float:
    """Return the last score given under the label, out of 10."""
    value = rf"{_NUMBER}(?:[\s*_`\])]*(?:/|out of){_MARKUP}{_NUMBER})?"
    if match := _stated(label, value, text):
        given, scale = float(match[1]), float(match[2] or 10)
        if 0 < scale <= _LARGEST_SCALE and 0 <= given <= scale:
            return given * 10 / scale
    raise ParseError("Give a score from 0 to 10.")


def verdict(text: str, verdicts: Collection[str]) -> str:
    """Return the last verdict under a label, else alone on a line, else the only one named."""
    longest_first = sorted(verdicts, key=len, reverse=True)
    words = (re.findall(r"[^\s_-]+", name) for name in longest_first)
    spellings = (r"[\s_-]".join(map(re.escape, parts)) for parts in words)
    word = rf"(?:({')|('.join(spellings)}))(?![a-z0-9])"

    def name(match: re.Match[str]) -> str:
        return longest_first[(match.lastindex or 0) - 1]

    stated = _labelled("verdict|judge?ment|판단|판정|결론", word, text) or list(
        re.finditer(rf"^[^\w\n]*{word}[^\w\n]*$", text, re.I | re.M)
    )
    if stated:
        return name(stated[-1])
    mentions = list(re.finditer(rf"(?<![a-z0-9]){word}", text, re.I))
    denied = any(_NEGATION.search(text[max(0, m.start() - 40) : m.start()]) for m in mentions)
    if len({name(mention) for mention in mentions}) == 1 and not denied:
        return name(mentions[0])
    raise ParseError(f"Give one verdict: {', '.join(verdicts)}.")


def choice(text: str, candidates: int) -> int:
    """Return the index, from 0, of the candidate voted for. They are shown numbered from 1."""
    number = r"(?:(?:candidate|choice|option|후보)\s*)?#?(\d{1,9})(?!\.?\d)"
    labels = "best(?: choice| candidate)?|choice|vote|winner|선택"
    match = _stated(labels, number, ruling(text, ["vote"]))
    if match and 1 <= int(match[1]) <= candidates:
        return int(match[1]) - 1
    raise ParseError(f"Give the number of one candidate, from 1 to {candidates}.")


def ruling(text: str, keys: Collection[str]) -> str:
    """Return a judge's JSON as labelled lines, without its reason, which may quote others."""
    try:
        fields = json_object(text, keys)
    except ParseError:
        return text
    return "\n".join(f"{key}: {value}" for key, value in fields.items() if key != "reason")


def json_object(text: str, expected: Collection[str] = ()) -> dict[str, Any]:
    """Return the first whole object with any of the `expected` keys, fenced or not."""
    for found in _objects(text):
        if not expected or not found.keys().isdisjoint(expected):
            return found
    keys = f" with the keys {', '.join(expected)}" if expected else ""
    raise ParseError(f"Reply with one JSON object{keys}.")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder, position, false_starts = json.JSONDecoder(strict=False), 0, 0
    too_deep = ParseError(f"Nest the JSON at most {MAX_DEPTH} levels deep.")
    # An escape such as \ud83d, alone, would decode to a character that cannot be stored.
    text = re.sub(
        r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..",
        lambda m: m[1] or "\ufffd",
        text,
        flags=re.I,
    )
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= position and false_starts < _MOST_FALSE_STARTS:
            try:
                found, position = decoder.raw_decode(text, start.start())
            except ValueError:
                false_starts += 1
                continue
            except RecursionError:
                raise too_deep from None
            if _depth(found) > MAX_DEPTH:  # it could be neither stored nor shown
                raise too_deep
            yield found


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while nests := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [inner for n in nests for inner in (n.values() if isinstance(n, dict) else n)]
    return depth


def prose(value: object) -> str:
    """Read a JSON value that was meant to be text."""
    if isinstance(value, list):
        return "; ".join(map(prose, value))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {prose(inner)}" for key, inner in value.items())
    return "" if value is None else str(value).strip()


def list_items(text: str) -> list[str]:
    """Return the entries of a numbered or bulleted list; failing that, the paragraphs or lines."""
    for marker in (r"^[#* ]{0,5}\d+[.)] +", r"^[-*•] +"):
        if len(items := re.split(marker, text, flags=re.M)) > 2:
            return [item.strip() for item in items[1:]]
    parts = text.strip().split("\n\n" if "\n\n" in text.strip() else "\n")
    return [part.strip() for part in parts if part.strip()]


def code_blocks(text: str) -> list[str]:
    """Return what stands in fences. The last may be unclosed."""
    return [match[2] for match in _FENCE.finditer(text)]
