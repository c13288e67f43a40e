"""Comparing short texts by their words. Where there is a judge, it compares their meaning."""

import re
from difflib import SequenceMatcher

from mullover.domains.math.arithmetic import grouped, numbers

_ALIKE = 0.85
_DECISIVE = re.compile(r"\d.*|not?|never|none|cannot|\w+n't|안|못|\w*[않없]\w*|아니\w*")
_CHOOSING = re.compile(
    r"(?:(?:i|we|you|they|should|must|just|go (?:with|for)|opt for|use|using|choose|pick|adopt"
    r"|select|recommend|the|an?) )*(.+?)"
    r"(?: (?:option|instead|is (?:the )?(?:best|better)(?: \w+)?))?"
)
_COMMON = re.compile(
    r"the|and|for|are|but|not|you|our|has|was|can|its|will|with|that|this|have|from|they|than"
    r"|their|there|which|would|should|about|more|your|into|what|when|been|were|also"
)
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|s)$")
_STEM, _HANGUL_STEM = 5, 2


def alike(first: str, second: str) -> bool:
    """Whether two texts make one point: the same words in order, but for a few that are added.

    One word in place of another is a different point, as is an added number or denial.
    """
    if len(set(grouped([first, second]).values())) == 1:
        return True
    a, b = _words(first), _words(second)
    matcher = SequenceMatcher(None, a, b, autojunk=False)
    swapped = any(tag == "replace" for tag, *_ in matcher.get_opcodes())
    decisive = any(map(_DECISIVE.fullmatch, set(a) ^ set(b)))
    return matcher.ratio() >= _ALIKE and not swapped and not decisive


def same_option(first: str, second: str) -> bool:
    """Whether two positions differ only in words of choosing: "Go with Rust", "Rust is best"."""
    return _chosen(first) == _chosen(second)


def _chosen(position: str) -> str:
    plain = " ".join(position.casefold().replace(",", "").split()).rstrip(".!")
    return match[1] if (match := _CHOOSING.fullmatch(plain)) else plain


def share_a_term(first: str, second: str) -> bool:
    """Whether two texts have a number, or the stem of an uncommon word, in common."""
    return not _terms(first).isdisjoint(_terms(second))


def _terms(text: str) -> set[str]:
    words = re.findall(r"[^\W\d가-힣]{3,}", text.casefold())
    stems = {_ENDING.sub("", word)[:_STEM] for word in words if not _COMMON.fullmatch(word)}
    hangul = {word[:_HANGUL_STEM] for word in re.findall(r"[가-힣]{2,}", text)}
    return stems | hangul | set(numbers(text))


def _words(text: str) -> list[str]:
    return re.findall(r"\d[\d.,]*\d|[\w']+[+#]*", text.casefold())
