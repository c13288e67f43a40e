"""Finding the short value that a reply gives as its final answer."""

import re

from mullover.runtime.replies import list_items

_LONGEST = 80
_WINDOW = 400  # characters read after a label, so that a model that loops costs linear time
# An option's letter, a number, or yes or no: a value that is complete whatever follows it.
_ATOM = r"(?:(?i:option |choice )?\(?[A-J]\)?|\([a-j]\)|[-$]?\d[\d,./]*(?<![,.])%?|(?i:yes|no))"
_LABEL = r"(?:final answer|answer|정답|답)"
# Under a heading with no colon there may be a whole essay, so only a value counts.
_OWN_LINE = re.compile(
    rf"^[^\w\n]*{_LABEL}[*_ ]*"
    rf"(?::(?:\*\*|__)?\s*(?=\S)|\r?\n\s*(?=\$\$|\\\[|\**{_ATOM}[*.\r ]*$))",
    re.I | re.M,
)
_IN_PASSING = re.compile(
    rf"(?<!\w){_LABEL}(?:[\s*_`\"']*(?P<colon>[:=])|\s+is\b(?:[*_ ]{{0,3}}:)?)[\s*_]*(?=\S)", re.I
)
_RESTATED = re.compile(rf"(?:the )?{_LABEL} is:? ", re.I)
_ENDS_IN_A_RESULT = re.compile(
    r"(?:=|\b(?:is|are|be|equals|gives?|gets?)\b)[\s*_`\"'\[(]*(-?\$?[\d,]*\.?\d+%?)\W*$"
)
# What stands before a label in a remark on the answer, which does not state it.
_REMARK = re.compile(
    r"(?i)\b(?:not(?:e|ice)|check(?:ing)?|verify(?:ing)?|confirm(?:ing)?|test(?:ing)?|if|whether)"
    r"(?: that| of)?(?: (?:the|this|my|our))? $"
)
# A number or a formula, with no word after it but a unit.
_BARE_VALUE = re.compile(rf"{_ATOM}|[-$\\(\[\d](?:(?! [a-z]{{2}}).)*(?: [a-z]+\S*)?")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_AND = re.compile(r"[$ ]*(?:,|,? and)[$ ]*")
_BLOCK = re.compile(
    r"\$\$(.+?)\$\$|\\\[(.+?)\\\]|\$\s*\n(.+?)\$|\\\(\s*\n(.+?)\\\)|```[^\n`]*\n(.+?)```"
    r"|\\begin\{(?:equation|align|displaymath|gather)\*?\}(.+?)\\end\{(?:eq|align|disp|gather)",
    re.S,
)
_LIST = re.compile(r"(?:[ \t]*(?:[-*•]|\d+[.)]) [^\n]+(?:\n|$)){2,}")

_AFTER_AN_ATOM = re.compile(
    rf"({_ATOM}(?:(?<=\d) [a-z]+)??)(?:"
    r",? (?:because|since|as [A-Za-z]+ is)\b|, (?:as|which|not|so)\b"
    r"| is (?:the )?(?:correct|right|best)\b"
    r"|(?:\.|(?<=\))| [-\u2013\u2014]|;) (?!Or\b)"  # and then a sentence:
    r"(?:[A-Z]\w*|the|it|this)(?: \S+)?? [a-z]{2,} \S"
    r"| \((?!or\b)(?:not\b|[A-Za-z]+ [a-z]{2,})"
    r")"
)
# A full stop alone ends nothing: "E. coli", "John F. Kennedy", "St. Louis".
_EXPLANATION = re.compile(
    r",? because\b|, since\b"
    r"|[.!] (?:The|This|That|These|It|Its|We|I|There|Note|But|However|Although|So|If),? [a-z]"
)


def final_answer(text: str) -> str | None:
    """Return the short value that the reply marks as its answer, if it marks one."""
    # A line of its own outranks a passing "I hope the answer is clear".
    label = _last(_OWN_LINE, text) or _last(_IN_PASSING, text)
    stated = _stated(text, label) if label else None
    box = _last(_BOXED, text)
    if box and not (label and stated and _outranks(label, stated, box)):
        return _short(_with_neighbours(box))
    return stated if label else _unmarked(text)


def without_explanation(answer: str) -> str:
    """Return the value alone: `B` for `B. The usual wrong pick is A`, or `C` for `C because...`."""
    if atom := _AFTER_AN_ATOM.match(answer):
        return atom[1]
    return _EXPLANATION.split(answer, maxsplit=1)[0] or answer


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return max(pattern.finditer(text), key=lambda match: match.start(), default=None)


def _stated(text: str, label: re.Match[str]) -> str | None:
    """Return what follows a label: display maths, a code block, a list, or the rest of a line."""
    rest = text[label.end() : label.end() + _WINDOW]
    if block := _BLOCK.match(rest):
        return _short(" ".join(block[block.lastindex or 0].split()))
    if listed := _LIST.match(rest):
        return _short(", ".join(list_items(listed[0])))
    line = _undecorated(rest.partition("\n")[0])
    if restated := _RESTATED.match(line):
        line = line[restated.end() :]
    if line.endswith(")") and not re.search(r"[(\[]", line) and label.re is _IN_PASSING:
        line = line[:-1]  # as in "(so the answer is 5)"
    return _short(without_explanation(line))


def _outranks(label: re.Match[str], stated: str, box: re.Match[str]) -> bool:
    """Whether a labelled value is the answer, and the last box only a step on the way."""
    if box.start() >= label.start():
        on_its_line = "\n" not in label.string[label.end() : box.start()]
        return on_its_line and bool(re.fullmatch(_ATOM, stated))
    if re.search(rf"(?:\b(?:is|are) |=)[^\w-]*{re.escape(box[1])}[$ a-z]*$", stated):
        return False  # a sentence or a sum around the same value
    if _REMARK.search(label.string, max(label.start() - _LONGEST, 0), label.start()):
        return False
    is_explicit = label.re is _OWN_LINE or label["colon"]
    return bool(is_explicit or _BARE_VALUE.fullmatch(stated))


def _with_neighbours(box: re.Match[str]) -> str:
    """Return a box's value, after those of the boxes that are listed with it."""
    values, text = [box[1]], box.string[max(box.start() - _WINDOW, 0) : box.start()]
    while (box_before := _last(_BOXED, text)) and _AND.fullmatch(text, box_before.end()):
        values.insert(0, box_before[1])
        text = text[: box_before.start()]
    return ", ".join(values)


def _unmarked(text: str) -> str | None:
    if option := re.match(r"\s*\**\(?([A-J])\)?\**,? because\b", text):
        return option[1]
    if result := _ENDS_IN_A_RESULT.search(text.rstrip()[-200:]):
        return _short(result[1])
    value = _short(text)
    return value if value and re.fullmatch(r"[-$]?[\d,]*\.?\d+", value) else None


def _undecorated(value: str) -> str:
    value = re.sub(r"(?<!\d)\*\*|\*\*(?!\d)", "", value).strip().removesuffix(".")
    return value.strip("*`\"' ").removesuffix(".")


def _short(value: str) -> str | None:
    value = _undecorated(value)
    return value if 0 < len(value) <= _LONGEST else None
