"""Where an equation may be right although plain arithmetic says otherwise."""

import re
from fractions import Fraction

_LANGUAGES = (
    r"C|C\+\+|C#|Go|Rust|Java|JavaScript|TypeScript|Python|Ruby|PHP|Perl|Swift|Kotlin|Scala|Haskell"
    r"|Lua|Bash|Fortran|Pascal|Verilog|(?:My|Postgre)?SQL|SQLite|Postgres|Excel"
    r"|자바|자바 ?스크립트|타입 ?스크립트|파이[썬선]|러스트|루비|코틀린|스위프트|스칼라|하스켈|엑셀"
)
_OTHER_RULES = re.compile(
    # Programs divide, round and overflow in their own ways.
    rf"(?-i:\b(?:[Ii]n|[Uu]nder|[Uu]sing) (?:{_LANGUAGES})(?![a-z\d])"
    rf"|(?<![A-Za-z])(?:{_LANGUAGES})(?: ?언어|에서| (?:code|program|expression|compiler)))"
    r"|```|\b(?:u?int\d*|integer (?:division|arithmetic|maths?)|floor(?:ed)? division|truncat\w+"
    r"|floating.point|floats|overflows? (?:to|at)|wraps? around|\d+.bit|unsigned|bitwise|xor"
    # So do other number systems.
    r"|mod|modul(?:o|us|ar)|congruen\w+|(?:finite|galois) field|clock arithmetic|\d+.hour clock"
    r"|binary|ternary|octal|hex|hexadecimal|(?:base|radix)[ -](?:\d\d?|two|eight|sixteen)"
    r"|boolean|tropical)\b|\bGF\(|\b[ZF]_\{?\d|\\mathbb|\\[bp]mod|[≡\u2124]"
    r"|정수 ?나눗셈|모듈[로러]|합동|진[법수]|비트|오버플로",
    re.I,
)
_METRIC = tuple(10**power for power in (1, 2, 3, 6, 9))
_FACTORS = {
    r"[kmgtpe]i?b(?:ps|it)?|\w*(?:byte|bit)": tuple(
        base**power * bits for base in (1000, 1024) for power in range(5) for bits in (1, 8)
    ),
    r"[kcmµμn]?[mgl]|[kmg](?:wh?|hz|j|v)|[mµμn]s|t|\w*(?:gram|met(?:er|re)|lit(?:er|re)|watt)"
    r"|tonne|\w+second": _METRIC,
    r"s|sec|second|min|minute|h|hr|hour|초|분|시간": (24, 60, 1000, 3600),
    r"day|일": (7, 24, 1440, 86400),
    r"week|month|year|주|개월|년": (7, 12, 52, 365),
    r"inch|inche|ft|foot|feet|yard|mile|dozen": (3, 12, 36, 1760, 5280),
    r"oz|ounce|lb|pound|ton|gallon": (4, 8, 16, 1000, 2000),
    r"cent|dollar|euro|percent|퍼센트": (100,),
}
"""By unit, what a conversion to it may multiply or divide by."""


def has_other_rules(text: str) -> bool:
    """Whether it speaks of a program or a number system, where `7 / 2 = 3` or `1 + 1 = 10`."""
    return bool(_OTHER_RULES.search(text))


def conversions(value: Fraction, after: str) -> list[Fraction]:
    """Return what a value may come to in the unit that `after` begins with, as in `1.8 TB`."""
    return [
        converted
        for units, factors in _FACTORS.items()
        if re.match(rf"(?:{units})s?(?![a-z])", after, re.I)
        for factor in factors
        for converted in (value * factor, value / factor)
    ]
