"""Telling of tests that failed once with a patch, and passed on every run after that."""

import re
from collections.abc import Sequence

MOST_FLAKY = 3
"""If more tests break at once, chance is not the likely cause."""
_CLAUSE = re.compile(r"; flaky: (.+) failed once, and then passed$", re.DOTALL)


def clause(tests: Sequence[str]) -> str:
    """Return the ending for a verdict's reason."""
    return f"; flaky: {', '.join(tests)} failed once, and then passed" if tests else ""


def named_in(reason: str) -> list[str]:
    return [found[1]] if (found := _CLAUSE.search(reason)) else []


def warning(tests: Sequence[str]) -> str:
    return (
        f"{', '.join(tests)} failed once with a patch, and passed when run again. Either that is "
        "flaky, or the patch makes it fail at times. To tell, run it many times with the patch."
    )
