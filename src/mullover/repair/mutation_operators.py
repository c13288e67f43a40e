"""Mutation operators: one-line edits that may fix the commonest programming mistakes."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mullover.core.excerpt import Excerpt
from mullover.localization.lexical import blanked
from mullover.workspace.edits import Edit

_MAX_SUSPECTS = 5
_MAX_LINES = 40
_LONGEST_LINE = 200

# Tokens that are mistaken for each other, the likelier pairs first.
_CONFUSABLE = """
    <,<=  >,>=  ==,!=  ===,!==  and,or  &&,||  +,-  +=,-=  *,/  /,//  *=,/=  &,|  ++,--  <<,>>
    True,False  true,false  min,max  any,all  some,every  floor,ceil  upper,lower  break,continue
    startswith,endswith  startsWith,endsWith  toUpperCase,toLowerCase
    <,>  <=,>=  +,*  %,//  *,**  +=,=  +=,*=  ==,<=  ==,>=
"""
_PAIRS = [pair.split(",") for pair in _CONFUSABLE.split()]
_NEGATED = {"in": "not in", "is": "is not"}
# From the lowest precedence to the highest. The first row ends an expression.
_PRECEDENCE_ROWS = """
    , : ; ? = += -= *= /= %= => if else elif while for return yield lambda assert case
    or ||
    and &&
    not
    < <= > >= == != === !== in is
    + -
    * / // %
    **
"""
_PRECEDENCE = {
    op: n for n, row in enumerate(_PRECEDENCE_ROWS.strip().split("\n")) for op in row.split()
}
_NEUTRAL = {"0": {"+", "-", "*", "+=", "-="}, "1": {"*", "*="}}
_RELATING = {",", "+", "-", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "===", "!=="}
_TOKEN = re.compile(r'"+|\d[\w.]*|\w+|[=!]==|[-+*/%<>=!]=|=>|([-+*/<>&|])\1|\S')
_BINDS = re.compile(
    r"(?:^\s*|\b(?:let|const|var) )(\w+(?:, *\w+)*) *=(?!=)"
    r"|\bfor\b[ (]*(?:let |const )?(\w+(?:, *\w+)*) (?:in|of) "
)
_PARAMETER = re.compile(r"[(,]\s*(?!self\b|cls\b)([^\W\d]\w*)")
# Deleting a guard may silence a failure, and fixes nothing.
_NEVER_DROPPED = {"return", "raise", "throw", "assert", "panic"}
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class _Substitution(NamedTuple):
    weight: float
    """A rough likelihood, used only for ordering."""
    start: int
    end: int
    text: str


def mutations(suspects: Sequence[Excerpt]) -> list[Edit]:
    """Return one-line edits, the likeliest first, going by their kind, line and suspect."""
    weights: dict[Edit, float] = {}
    for rank, code in enumerate(suspects[:_MAX_SUSPECTS], 1):
        masked = blanked(code.path, code.text).split("\n")
        for line_rank, number in enumerate(code.hot_lines[:_MAX_LINES]):
            at = number - code.start
            if len(old := code.lines[at]) > _LONGEST_LINE:
                continue
            for one in _Line(old, masked[at], _variables(masked[: at + 1])).substitutions():
                new = old[: one.start] + one.text + old[one.end :]
                edit = Edit(code.path, old if new else f"{old}\n", new, number)
                weights[edit] = weights.get(edit, 0) + one.weight / rank / (1 + line_rank / 8)
    return sorted((e for e in weights if e.search != e.replace), key=lambda edit: -weights[edit])


def _variables(lines: list[str]) -> list[str]:
    """Return the parameters in the first of these lines, and the names that any of them binds."""
    bound = ",".join("".join(names) for line in lines for names in _BINDS.findall(line))
    names = [*_PARAMETER.findall(lines[0]), *map(str.strip, bound.split(","))]
    return list(filter(str.isidentifier, dict.fromkeys(names)))


class _Line:
    def __init__(self, text: str, masked: str, variables: list[str]) -> None:
        self._text, self._variables = text, variables
        self._tokens = list(_TOKEN.finditer(masked))
        self._words = [token[0] for token in self._tokens]

    def substitutions(self) -> Iterator[_Substitution]:
        for at, token in enumerate(self._tokens):
            for weight, word in self._replacements(at):
                yield _Substitution(weight, *token.span(), word)
            yield from self._rearrangements(at)
        is_whole = not sum(_DEPTH.get(word, 0) for word in self._words)
        if is_whole and _NEVER_DROPPED.isdisjoint(self._words):
            yield _Substitution(0.25, 0, len(self._text), "")

    def _replacements(self, at: int) -> Iterator[tuple[float, str]]:
        """Yield replacements for a wrong operator, an off-by-one number or a wrong variable."""
        before, word, after = self._word(at - 1), self._word(at), self._word(at + 1)
        partners = [b if a == word else a for a, b in _PAIRS if word in (a, b)]
        for n, partner in enumerate([] if self._is_sign(at) else partners):
            yield (0.15 if word == "=" else 1 / (1 + 2 * n)), partner
        if word in _NEGATED and "not" not in (before, after):
            yield 1, _NEGATED[word]
        if word.isdecimal():
            near = (str(int(word) + step) for step in (-1, 1))
            yield from ((0.6, number) for number in near if not self._is_pointless(at, number))
        if word in self._variables and before not in (".", "for") and after != "=":
            others = [name for name in self._variables if not self._is_pointless(at, name)]
            yield from ((0.5 / len(others) ** 0.5, name) for name in others)
            if after in ("]", ")", ":") and before not in ("+", "-", "in"):
                yield from ((0.15, f"{word} {sign} 1") for sign in "+-")

    def _rearrangements(self, at: int) -> Iterator[_Substitution]:
        """Yield changes that remove a negation or a term, or swap two operands."""
        token, word = self._tokens[at], self._word(at)
        if not (_PRECEDENCE.get(word) or word in (",", "!")):
            return
        left, right = self._operand(at, -1), self._operand(at, 1)
        if word in ("not", "!") or self._is_sign(at):
            yield _Substitution(0.8, token.start(), right[0] if right else token.end(), "")
            return
        if not (left and right):
            return
        first, between, second = (
            self._text[start:end] for start, end in (left, (left[1], right[0]), right)
        )
        if word in ("-", "/", "//", "%", "**", "in", ","):
            yield _Substitution(0.3, left[0], right[1], second + between + first)
        if _PRECEDENCE[word] != _PRECEDENCE["=="]:
            weight = 0.2 if word == "," else 0.6
            yield _Substitution(weight, left[0], right[1], first)
            yield _Substitution(weight / 2, left[0], right[1], second)

    def _operand(self, at: int, step: int) -> tuple[int, int] | None:
        """Return the start and end of the operand on one side of the operator."""
        precedence, depth, edge = _PRECEDENCE.get(self._word(at), len(_PRECEDENCE)), 0, at
        while word := self._word(edge + step):
            is_lower = _PRECEDENCE.get(word, precedence + 1) <= precedence
            ends = is_lower and not depth and not self._is_sign(edge + step)
            if ends or (depth := depth + step * _DEPTH.get(word, 0)) < 0:
                break
            edge += step
        if edge == at:
            return None
        first, last = sorted((at + step, edge))
        return self._tokens[first].start(), self._tokens[last].end()

    def _is_sign(self, at: int) -> bool:
        return self._word(at) == "-" and self._word(at - 1) in ("", "(", "[", *_PRECEDENCE)

    def _is_pointless(self, at: int, word: str) -> bool:
        """Whether the word would be pointless here, as in `x + 0`, `x * 1` or `x - x`."""
        sides = {self._word(at - 1), self._word(at + 1)}
        if sides & _NEUTRAL.get(word, set()):
            return True
        beside = (at + 2 * step for step in (-1, 1) if self._word(at + step) in _RELATING)
        return word in map(self._word, (at, *beside))

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""
