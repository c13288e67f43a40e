"""Detecting changes to tests and test settings inside files that a patch may otherwise edit."""

import ast
import configparser
import doctest
import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from posixpath import basename
from typing import Any

from mullover.core.parsing import parse_python

_PYTHON_TOOLS = ("pytest", "coverage", "tox", "mypy", "pyright", "ruff", "poe", "hatch.envs")
_SETTINGS = {
    "pyproject.toml": (
        *(f"tool.{tool}" for tool in (*_PYTHON_TOOLS, "pdm.scripts")),
        "project.entry-points.pytest11",
    ),
    "setup.cfg": ("tool:pytest", "pytest", "coverage:run", "coverage:report", "mypy", "flake8"),
    "package.json": ("scripts", "jest", "vitest", "mocha", "ava", "eslintConfig"),
    "Cargo.toml": (
        *("test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "profile.test"),
        *("workspace.members", "workspace.default-members"),
    ),
}
_CHECKING_NAME = re.compile(r"_?([Tt]est|check$|self_?test)")
_ASSERTION = re.compile(r"^.*(?:\bassert\w*!?[ (.]|\bexpect\(|>>> ).*$", re.MULTILINE)
_TEST_BLOCK = re.compile(
    r"(?:#\[.*\]\s*)*#\[(?:cfg\(test\)|(?:\w+::)?test)\]|if \(import\.meta\.vitest\)"
)
_TOKEN = re.compile(r"""//.*|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.|[^'\\])'|[{};]""")
_RUST_DOCTEST = re.compile(r"//[/!] *```.*\n(?:\s*//[/!].*\n)*?\s*//[/!] *```")


def changes_settings(path: str, old: str, new: str) -> bool:
    """Whether the sections that configure the tests differ, in a file that holds others too."""
    name = basename(path)
    if name.startswith("vite.config."):
        return bool(re.search(r"\btest\s*:", old + new))
    if name not in _SETTINGS:
        return False
    try:
        before = _parse(name, old)
    except (ValueError, configparser.Error):
        return False  # the file's syntax is the bug
    try:
        after = _parse(name, new)
    except (ValueError, configparser.Error):
        return True
    return any(_at(before, key) != _at(after, key) for key in _SETTINGS[name])


def _parse(name: str, text: str) -> Any:
    if name.endswith(".json"):
        return json.loads(text or "{}")
    if name.endswith(".toml"):
        return tomllib.loads(text)
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _at(value: Any, key: str) -> Any:
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def changes_tests(path: str, old: str, new: str, *, is_run: bool, has_doctests: bool) -> bool:
    """Whether a test inside a source file is altered or gone.

    `is_run` says that the check names this very file, so that its assertions are the test.
    """
    if not path.endswith(".py"):
        return _removes(_test_blocks, old, new) or (is_run and _removes(_assertions, old, new))
    if not (is_run or has_doctests):
        return False
    if not (before := parse_python(old)):
        return _removes(_assertions, old, new)
    if not (after := parse_python(new)):
        return False  # the check will say so, and more helpfully
    return _removes(_doctests, before, after) or (is_run and _removes(_python_tests, before, after))


def _removes(find: Callable[[Any], Iterator[str]], old: object, new: object) -> bool:
    return bool(Counter(find(old)) - Counter(find(new)))


def _assertions(source: str) -> Iterator[str]:
    return (line.strip() for line in _ASSERTION.findall(source))


def _doctests(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and ">>>" in node.value:
            try:
                examples = doctest.DocTestParser().get_examples(node.value)
            except ValueError:
                continue
            yield repr([(example.source, example.want) for example in examples])


def _python_tests(module: ast.Module) -> Iterator[str]:
    """Yield every assertion, and each top-level statement that is, holds or starts a test."""
    for statement in module.body:
        inside = list(ast.walk(statement))
        assertions = [node for node in inside if isinstance(node, ast.Assert)]
        yield from map(ast.dump, assertions)
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            is_test = bool(_CHECKING_NAME.match(statement.name))
        elif isinstance(statement, ast.ClassDef):
            is_test = any("Test" in n for n in (statement.name, *map(ast.unparse, statement.bases)))
        else:
            calls = [ast.unparse(node.func) for node in inside if isinstance(node, ast.Call)]
            is_test = bool(assertions) or any(
                _CHECKING_NAME.match(call) or call.startswith(("unittest.", "doctest."))
                for call in calls
            )
        if is_test:
            yield ast.dump(statement)


def _test_blocks(source: str) -> Iterator[str]:
    """Yield Rust's test modules and documentation tests, and vitest's in-source tests."""
    source = re.sub(r"(?m)^\s*/\*[\s\S]*?\*/", "", source)
    yield from ("".join(block.split()) for block in _RUST_DOCTEST.findall(source))
    for start in _TEST_BLOCK.finditer(source):
        depth, end = 0, len(source)
        for token in _TOKEN.finditer(source, start.end()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth <= 0 and token[0] in {"}", ";"}:
                end = token.end()
                break
        yield "".join(source[start.start() : end].split())
