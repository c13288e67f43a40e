"""Finding the part of a command that does not run while any test fails."""

import re

from mullover.core.text import headline

_RUNNER = re.compile(
    r"(?:\b(?:py\.?test|unittest|vitest|jest|mocha|ctest|rspec|(?:cargo|go|manage\.py) test)"
    r"|\s--test)(?![\w/.-])"
)
_WRAPPER = re.compile(r"\b(?:make|just|task|tox|nox|npm|pnpm|yarn)\b|\.sh\b")


def not_run(command: str) -> str | None:
    """Return a clause that says what a failing test keeps from running, if anything."""
    runner = _RUNNER.search(command)
    tests = runner or _WRAPPER.search(command)
    after = command[tests.end() :] if tests else command
    # Under `set -e`, any failing step is the last.
    separator = r"&&|[;\n]" if re.search(r"\b(?:set|sh|bash) -\w*e", command) else "&&"
    if rest := "".join(re.split(separator, after, maxsplit=1)[1:]).strip():
        return f"the rest of the command did not run: `{headline(rest)}`"
    return None if runner else f"any step of `{headline(command)}` after the tests did not run"
