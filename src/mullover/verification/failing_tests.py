"""Selecting the failing tests that a patch must fix."""

import posixpath
import re
from collections.abc import Sequence
from difflib import get_close_matches

from mullover.core.errors import ConfigError
from mullover.verification.file_roles import is_test
from mullover.verification.results import SuiteResults, file_of, function_of, is_within

_JEST_SEPARATOR = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "


def named_by_flags(names: Sequence[str], results: SuiteResults | None, subfolder: str) -> list[str]:
    if results is None:
        raise ConfigError(
            "--target needs a result for each test, and this check gives only an exit status. "
            "Add --junit PATH, or drop --target and narrow the --check command itself."
        )
    failing, selected = results.having("failed"), set()
    for name in names:
        file, colons, rest = name.partition("::")
        forms = {name, posixpath.normpath(posixpath.join(subfolder, file)) + colons + rest}
        found = {test for test in results.tests if any(_matches_name(test, form) for form in forms)}
        if found.isdisjoint(failing):
            fact = "does not fail" if found else "names no test"
            raise ConfigError(f"--target {name} {fact}. {_nearest(name, failing)}")
        selected |= found.intersection(failing)
    return sorted(selected)


def _matches_name(test: str, name: str) -> bool:
    whole_parts = rf"(^|::|/|\.| > ){re.escape(name)}($|::|/|\[| > | \(example | #\d)"
    found = any(re.search(whole_parts, spelling) for spelling in _spellings(test))
    in_module = "." in name and test != _dotted(test) and f".{name}." in f".{_dotted(test)}."
    return found or in_module or is_within(name, test)


def _spellings(test: str) -> set[str]:
    """Return the id, and its forms with the separators that runners print and take."""
    return {test, _dotted(test), test.replace(" > ", _JEST_SEPARATOR), test.replace(" > ", " ")}


def _dotted(test: str) -> str:
    """Return a Python test's id as unittest and Django write it."""
    file, colons, rest = test.partition("::")
    if not file.endswith(".py"):
        return test
    return re.sub("/|::", ".", file.removesuffix(".py") + colons + rest)


def _nearest(name: str, failing: Sequence[str]) -> str:
    if not failing:
        return "No test fails: drop --target."
    spellings = {short: test for test in failing for short in (test, _title(test))}
    nearest = get_close_matches(name, spellings, n=1, cutoff=0)[0]
    return f"The nearest failing test is {spellings[nearest]}."


def named_by_symptom(symptom: str, failing: Sequence[str]) -> list[str]:
    """Return the tests that it mentions, and all those of a file that it mentions alone."""

    def mentions(words: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", symptom))

    tests = {test for test in failing if any(map(mentions, _distinctive_names(test)))}
    files = {file for file in map(file_of, failing) if is_test(file)} - set(map(file_of, tests))
    files = {file for file in files if "." in file and mentions(posixpath.basename(file))}
    return [test for test in failing if test in tests or file_of(test) in files]


def _title(test: str) -> str:
    return re.split("::| > ", function_of(test))[-1]


def _distinctive_names(test: str) -> set[str]:
    """Return the test's names that are unlikely to be in a symptom by chance, as "total" is."""
    file, title, full = file_of(test), _title(test), function_of(test).partition("::")[2]
    names = set()
    if file.endswith(".go"):
        title = title.partition("/")[0]
    words = title.split("_") if file.endswith(".rs") else title.split()
    if re.match(r"[Tt]est[_A-Z0-9]", title) or len(words) >= 3:
        names.add(title)
    if "::" in full or " > " in full:
        names |= {full, full.replace(" > ", _JEST_SEPARATOR)}
    return names
