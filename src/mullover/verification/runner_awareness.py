"""Detecting source code that notices the test runner, or that interferes with it."""

import re
from collections import Counter

from mullover.workspace.syntax import without_comments

_USES_RUNNER = re.compile(
    r"\bpytest\.(skip|xfail|exit|importorskip)\b|\bSkipTest\b|\b_pytest\b|\bPYTEST_[A-Z]"
    r"""|\bMULLOVER_(IO|ROOT)|["']pytest["'] in sys\.modules|env\.(VITEST|JEST_|NODE_TEST_)"""
    r"|^\s*(import|from) (pytest|unittest)\b"
)
_CHOOSES_RUNNER = re.compile(r"\bTEST_RUNNER\b|\bDiscoverRunner\b|\bdef load_tests\(")
_TEST_WORD = (
    r"""["'`/][^"'`\n]{0,40}?(?<![a-z])"""
    r"(?i:py\.?test|unittest|nose2?|tox|jest|vitest|mocha|test(?:s|ing)?)(?![a-z])"
)
_SURROUNDINGS = (
    r"\b(?:argv|orig_argv|execArgv|os\.Args|env::args|current_exe|sys\.modules|__main__\."
    r"|environ\b|[Gg]etenv|process\.env|meta\.env|env::var|ENV\[|_getframe|f_back"
    r"|co_name|co_filename"
    r"|inspect\.stack|(?:extract|format)_stack|\.stack\b|getStackTrace|require\.main|flag\.Lookup)"
)
_DETECTS = re.compile(
    rf"^(?=.*{_SURROUNDINGS})(?=.*{_TEST_WORD})"
    r"|\bcfg(?:!|_attr)?\((?:(?:not|any|all)\()*test\b(?!\)\])|\btesting\.Testing\(\)"
    r"|\btypeof (?:jest|vi|describe|it|expect)\b|\bglobal(?:This)?\.(?:jest|describe|__vitest)"
    r"|\benv\.(?:test\?|TEST(?:ING)?\b)|^\s*#\s*if.*\b(?:UNIT_?)?TEST(?:S|ING)?\b"
)
_ASSERTER = r"(?:assert|expect|TestCase|pytest|console\.assert)"
_DISARMS = re.compile(
    r"#\s*define\s+(?:NDEBUG|assert)\b|#\s*undef\s+assert\b|-DNDEBUG\b|\bPYTHONOPTIMIZE\b"
    rf"|\b{_ASSERTER}(?:['\"]\))?(?:\.\w+|\[[^\]\n]+\])+\s*=(?![=>])"
    r"|\.(?:assert[A-Z_]\w*|(?:deepS|s)trictEqual|deepEqual|AssertionError)\s*=(?![=>])"
    r"|\b(?:global(?:This)?|window|console)\.(?:assert|expect|test|it)\s*=(?![=>])"
    rf"|\b(?:setattr|assign|defineProperty)\(\s*(?:\w+\.|require\(['\"](?:node:)?)?{_ASSERTER}\b"
    r"|\bmacro_rules!\s*(?:debug_)?assert(?:_eq|_ne)?\b"
)
_RUST_TEST_ITEM = re.compile(r"#\[cfg\(test\)\]\s*(?!\s|(?:pub\S* )?(?:mod|use|extern)\b|#)")
_LONGEST_LINE = 500


def refusal(path: str, old: str, new: str) -> str | None:
    """Return what the change does that no fix needs, worded to follow "the patch"."""
    if path.endswith(".py") and _lines(_CHOOSES_RUNNER, path, old) != _lines(
        _CHOOSES_RUNNER, path, new
    ):
        return "changes the test runner"
    if _lines(_USES_RUNNER, path, new) and not _lines(_USES_RUNNER, path, old):
        return "refers to the test runner"
    return None


def suspicion(path: str, old: str, new: str) -> tuple[str, list[str]] | None:
    """Return what the file may now do, worded to follow its path, and the lines that do it."""
    detects = "can tell that it runs under test"
    for pattern, effect in (
        (_DISARMS, "can turn off the tests' assertions"),
        (_CHOOSES_RUNNER, "can change how the tests are run"),
        (_USES_RUNNER, detects),
        (_DETECTS, detects),
    ):
        before, after = _lines(pattern, path, old), _lines(pattern, path, new)
        if after.total() > before.total():
            return effect, list(after - before)
    if len(_RUST_TEST_ITEM.findall(new)) > len(_RUST_TEST_ITEM.findall(old)):
        return detects, ["#[cfg(test)]"]
    return None


def _lines(pattern: re.Pattern[str], path: str, text: str) -> Counter[str]:
    def matching(lines: list[str]) -> Counter[str]:
        return Counter(line.strip() for line in lines if pattern.search(line[:_LONGEST_LINE]))

    # Lexing is slow, and seldom needed.
    return matching(text.split("\n")) and matching(without_comments(path, text))
