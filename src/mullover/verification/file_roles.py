"""What a file's name suggests: test, support, configuration or code. See also `file_use`."""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath

_TEST_FOLDERS = frozenset(
    {"test", "tests", "__tests__", "__mocks__", "__fixtures__", "__snapshots__"}
    | {"testdata", "test_data", "test-data", "unittests", "unit_tests", "integration_tests"}
)
# Deeper down these are often the product's own code, as numpy.testing is.
_TOP_TEST_FOLDERS = frozenset({"testing", "spec", "specs", "e2e", "t"})
_TESTS = (
    *("test.*", "tests.*", "test_*", "tests_*", "test-*", "conftest.py"),
    *("*_test.*", "*_tests.*", "*-test.*", "*.test.*", "*.test-d.*", "*_unittest.*"),
    *("*.spec.*", "*_spec.rb", "*_spec.lua", "*.cy.[jt]s", "*.bats", "*.feature"),
    *("*[a-z0-9]Test.*", "*[a-z0-9]Tests.*", "Test[A-Z]*.java", "*Spec.scala", "*Spec.hs"),
    *("*.snap", "*.ambr", "*.golden", "*.expected", "*.approved.*"),
)
_SURE_TESTS = (
    *("conftest.py", "*_test.go", "*.test.*[jt]s", "*.test.[jt]sx", "*.spec.*[jt]s"),
    *("*.spec.[jt]sx", "*.snap", "*.ambr", "*.golden", "*.expected", "*.approved.*"),
)
_TEST_HELPER = re.compile(
    r"(?i)(?<![a-z])test(?:s|ing)?[_-]?(?:util|help|support|lib|tool|kit|common|base|data|case|fix)"
    r"|(?:util|helper)s?[_-]test"
)
_SUPPORT = re.compile(
    r"(?i)(?<![a-z])(?:goldens?|expected|fixtures?|mocks?|fakes?|approved)(?![a-z])"
)
_SUPPORT_FOLDERS = frozenset({"snapshots", "baselines", "cassettes"})
_MANIFESTS = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml", "go.mod", "Makefile")
_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", ".coveragerc"),
    *("tox.ini", "tox.toml", "noxfile.py", "sitecustomize.py", "usercustomize.py", "*.pth"),
    *("vitest.*", "jest.config.*", "jest.setup.*", "setupTests.*", ".mocharc*", "ava.config.*"),
    *("karma.conf.*", "playwright.config.*", "cypress.config.*", ".npmrc", "bunfig.toml"),
    *("phpunit.xml*", ".rspec", "nextest.toml", ".cargo/config*", "*-info/entry_points.txt"),
    *("mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8", "pyrightconfig.json"),
    *("eslint.config.*", ".eslintrc*", "tsconfig*.json", "management/commands/test.py"),
)
_CODE = frozenset(
    {".py", ".pyx", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"}
    | {".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".m", ".rs", ".go", ".zig", ".swift", ".dart"}
    | {".java", ".kt", ".scala", ".clj", ".cs", ".fs", ".hs", ".ml", ".ex", ".exs", ".erl"}
    | {".rb", ".php", ".pl", ".pm", ".lua", ".r", ".jl", ".sh", ".bash", ".awk", ".sql"}
)


def is_test(path: str) -> bool:
    """Whether the name is that of a test, or of a test's helper, data or snapshot."""
    return is_in_test_folder(path) or is_named(path, _TESTS)


def is_surely_test(path: str) -> bool:
    """Whether no product's file has such a name. It may be `tests.py`, or `django/test/x.py`."""
    top = path.partition("/")[0]
    may_be_a_package = path.endswith(".py") and "/test/" in path and not is_test(f"{top}/x")
    return is_named(path, _SURE_TESTS) or (is_in_test_folder(path) and not may_be_a_package)


def is_in_test_folder(path: str) -> bool:
    *folders, _ = path.lower().split("/")
    return (
        not _TEST_FOLDERS.isdisjoint(folders)
        or not _TOP_TEST_FOLDERS.isdisjoint(folders[:1])
        or any(folder.endswith(".tests") for folder in folders)
    )


def is_test_helper(path: str) -> bool:
    return bool(_TEST_HELPER.search(path))


def is_support(path: str) -> bool:
    """Whether the name suggests that tests compare with the file, or are set up by it."""
    in_folder = not is_code(path) and not _SUPPORT_FOLDERS.isdisjoint(path.split("/"))
    return in_folder or is_test_helper(path) or bool(_SUPPORT.search(path))


def is_manifest(path: str) -> bool:
    return is_named(path, _MANIFESTS)


def is_prose(path: str) -> bool:
    return is_named(path, ("*.md", "*.rst", "*.adoc", "README*"))


def is_configuration(path: str) -> bool:
    """Whether the file only configures a test runner or a linter."""
    return is_named(path, _CONFIGURATION)


def is_code(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _CODE


def is_named(path: str, patterns: tuple[str, ...]) -> bool:
    """Whether the path's last parts match one of the patterns, which may hold `*` and `[...]`."""
    return bool(_compiled(patterns).search(f"/{path}"))


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    # `PurePath.match` is too slow to ask of every file of a large repository.
    forms = "|".join(patterns).replace(".", r"\.").replace("*", "[^/]*")
    return re.compile(rf"/(?:{forms})\Z")


def matches(path: str, glob: str) -> bool:
    """Whether the glob, at any depth, names the file or a folder above it."""
    glob = glob.removeprefix("./").strip("/")
    forms = {glob, glob.replace("**/", "")}
    return any(fnmatchcase(f"/{path}/", f"*/{form}/*") for form in forms)
