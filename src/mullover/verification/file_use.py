"""Telling tests and their support from the product, by what a file holds and who uses it."""

import ast
import re
from collections.abc import Collection
from pathlib import PurePosixPath
from threading import RLock
from typing import Literal

from mullover.core.parsing import parse_python
from mullover.verification import file_roles as names
from mullover.verification.references import mentions
from mullover.workspace.source import decode
from mullover.workspace.store import Hit, ObjectStore

Use = Literal["test", "support", "unclear", "product"]
"""`support` is what tests plainly compare or assert with, and `unclear` what they may."""

_FRAMEWORK = re.compile(r"^(?:import|from) (?:pytest|unittest|django\.test|hypothesis)\b", re.M)
_ASSERTION = re.compile(
    r"\bassert|\bexpect\(|\b(?:describe|it|test)[( ]['\"`]|[@\[](?:[Tt]est|Fact)\b"
    r"|\b(?:ASSERT|EXPECT|CHECK|REQUIRE|TEST)\w*\("
)
_EXPECTATION = re.compile(r"(?i)(?<![a-z])(?:expected|golden|want(?:ed)?)\w*\s*:?=(?!=)")
_COMPARISON = re.compile(r"==|[Ee]qual|\btoBe\(|\b(?:diff|cmp) ")


class FileUse:
    """The use of each file of one tree. A name only says where a closer look is worth its time."""

    def __init__(
        self,
        store: ObjectStore,
        tree: str,
        tests: Collection[str] = (),
        harness: Collection[str] = (),
    ) -> None:
        """The check is known to run the `tests`, and to be driven by the `harness`."""
        self._store, self._tree, self._tests, self._harness = store, tree, tests, harness
        self._uses: dict[str, Use] = {}
        self._mentions: dict[str, list[Hit]] = {}
        self._lock = RLock()

    def is_test(self, path: str) -> bool:
        """Whether the file is a test, or plainly their support. A new one goes by its name."""
        return self.of(path) in ("test", "support")

    def of(self, path: str) -> Use:
        with self._lock:  # or another thread would take the provisional answer for the final one
            if path not in self._uses:
                # Files that import each other come back here, and then go by their names.
                self._uses[path] = "test" if names.is_test(path) else "product"
                self._uses[path] = self._classify(path)
            return self._uses[path]

    def only_in_tests(self, path: str) -> list[Hit]:
        """Return the lines that use the file, if all of them are in tests, and else none."""
        if path not in self._mentions:
            self._mentions[path] = mentions(self._store, self._tree, path)
        hits = self._mentions[path]
        return hits if all(self._is_testing(hit.path) for hit in hits) else []

    def _is_testing(self, path: str) -> bool:
        return path in self._harness or names.is_configuration(path) or self.is_test(path)

    def _classify(self, path: str) -> Use:
        if path in self._tests or names.is_surely_test(path):
            return "test"
        if path not in self._store.files(self._tree):
            if names.is_test(path):
                return "test"
            return "support" if not names.is_code(path) and names.is_support(path) else "product"
        if not names.is_code(path):
            return self._of_data(path)
        if names.is_test(path):
            return self._of_code_named_as_a_test(path)
        if names.is_support(path) and self.only_in_tests(path):
            is_plain = names.is_test_helper(path) or _FRAMEWORK.search(self._text(path))
            return "support" if is_plain else "unclear"
        return "product"

    def _of_code_named_as_a_test(self, path: str) -> Use:
        if _holds_tests(path, self._text(path)):
            return "test"
        in_tests = self.only_in_tests(path)
        if not (users := self._mentions[path]):
            return "test"  # nothing but a runner can be using it
        if not in_tests:
            # A script that lists the tests in order to run them is no user of theirs.
            is_imported = any(PurePosixPath(path).name not in hit.text for hit in users)
            return "product" if is_imported or not path.endswith((".py", ".sh")) else "test"
        if names.is_support(path) or names.is_in_test_folder(path):
            return "support"
        return "unclear" if names.is_named(path, ("test_*", "test-*")) else "product"

    def _of_data(self, path: str) -> Use:
        if names.is_manifest(path):
            return "product"
        lines = "\n".join(hit.text for hit in self.only_in_tests(path))
        if names.is_test(path):
            return "test" if lines or not self._mentions[path] else "product"
        if not lines:
            return "product"
        if names.is_support(path) or _EXPECTATION.search(lines):
            return "support"
        # A test of a document reads it, as a test of a function calls it.
        return "product" if names.is_prose(path) and not _COMPARISON.search(lines) else "unclear"

    def _text(self, path: str) -> str:
        return decode(self._store.read(self._tree, path) or b"")


def _holds_tests(path: str, text: str) -> bool:
    if not (path.endswith(".py") and (module := parse_python(text))):
        return bool(_ASSERTION.search(text))

    def is_test(node: ast.stmt) -> bool:
        if isinstance(node, ast.ClassDef):
            return any("TestCase" in ast.unparse(b) for b in node.bases) or any(
                map(is_test, node.body)
            )
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return node.name.startswith("test") and asserts(node)
        return asserts(node)

    return any(map(is_test, module.body))


def asserts(node: ast.AST) -> bool:
    """Whether this Python code makes an assertion, by any of the usual means."""
    for inner in ast.walk(node):
        match inner:
            case ast.Assert() | ast.Raise(exc=ast.Name(id="AssertionError")):
                return True
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                if name.lower().startswith("assert") or name in ("raises", "fail"):
                    return True
    return False
