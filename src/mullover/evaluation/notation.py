"""Comparing a formula in LaTeX with the same formula in plain text."""

import re

_IS_FORMULA = re.compile(r"[\\$^(\[²³]")
_SYMBOLS = {
    "pi": "π",
    "theta": "θ",
    "Theta": "Θ",
    "Omega": "Ω",
    "infty": "∞",
    "sqrt": "√",
    "le": "<=",
    "leq": "<=",
    "ge": ">=",
    "geq": ">=",
    "ne": "!=",
    "neq": "!=",
    "pm": "±",
    "cdot": "*",
    "times": "*",
    "cup": "\u222a",
    "cap": "∩",
    "left": "",
    "right": "",
    "quad": "",
}
_TYPED = str.maketrans(
    {"²": "^2", "³": "^3", "·": "*", "\u00d7": "*", "≤": "<=", "≥": ">=", "≠": "!=", "\u2212": "-"}
)
_REWRITES = (
    (r"\\(?:text|math)[a-z]*\{([^{}]*)\}|\\operatorname\{([^{}]*)\}", r" \1\2"),
    (r"\$|\\[()\[\],;! ]", " "),
    (r"([_^])\{(\w+)\}", r"\1\2"),
    (r"([_^])\{([^{}]*)\}", r"\1(\2)"),
    (r"\\([{}%])", r"\1"),
)


def same_notation(one: str, other: str) -> bool:
    """Whether two formulas differ only in typesetting, as `$O(n \\log n)$` and `O(n log n)` do."""
    return bool(_IS_FORMULA.search(one + other)) and _typed(one) == _typed(other) != ""


def _typed(formula: str) -> str:
    for pattern, replacement in _REWRITES:
        formula = re.sub(pattern, replacement, formula)
    formula = re.sub(r"\\([A-Za-z]+)", lambda name: _SYMBOLS.get(name[1], name[1]), formula)
    formula = " ".join(formula.translate(_TYPED).split()).removesuffix(".")
    return re.sub(r"(?<!\d) | (?!\d)", "", formula)  # "1 2" is not 12
