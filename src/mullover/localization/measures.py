"""The size and cyclomatic complexity of a piece of code, in any language."""

import re
from typing import NamedTuple

from mullover.localization.lexical import mask

_DECISION = re.compile(
    r"\b(?:if|elif|elsif|unless|for|foreach|while|case|when|catch|except|rescue|and|or)\b"
    r"|&&|\|\|| \? "
)


class Measures(NamedTuple):
    lines: int
    """Lines of code, without comments and blank lines."""
    complexity: int
    """Decision points, as McCabe counts them."""


def measure(path: str, text: str) -> Measures:
    code = [line for line in mask(path, text) if line.strip(' \t"')]
    return Measures(len(code), sum(len(_DECISION.findall(line)) for line in code))
