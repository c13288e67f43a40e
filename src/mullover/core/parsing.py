"""Parsing source code from any thread: Python with `ast`, and other languages with tree-sitter."""

import ast
import gc
import threading
import warnings
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node

_LOCK = threading.RLock()
_FILENAME = "<parsed by mullover>"
# By the grammar's package, and the function that returns it.
_SUFFIXES = {
    "bash.language": ".sh .bash",
    "c.language": ".c",
    "c_sharp.language": ".cs",
    "cpp.language": ".cc .cpp .cxx .h .hh .hpp",
    "go.language": ".go",
    "java.language": ".java",
    "javascript.language": ".js .jsx .cjs .mjs",
    "kotlin.language": ".kt .kts",
    "php.language_php": ".php",
    "python.language": ".py .pyi .pyw",
    "ruby.language": ".rb",
    "rust.language": ".rs",
    "swift.language": ".swift",
    "typescript.language_tsx": ".tsx",
    "typescript.language_typescript": ".ts .cts .mts",
}
_GRAMMARS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def syntax_tree(path: str, text: str) -> "Node | None":
    """Return the root of tree-sitter's tree, or None if the language has no grammar here."""
    if not (grammar := _GRAMMARS.get(PurePosixPath(path).suffix)):
        return None
    from tree_sitter import Language, Parser

    package, _, function = grammar.partition(".")
    language = Language(getattr(import_module(f"tree_sitter_{package}"), function)())
    # A parser has state, so each call makes its own.
    return Parser(language).parse(text.encode(errors="replace")).root_node


def parse_python(text: str) -> ast.Module | None:
    """Return the syntax tree, or None if this interpreter cannot parse the text."""
    try:
        module: ast.Module = compile_python(text, flags=ast.PyCF_ONLY_AST)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return module


def compile_python(text: str, path: str = "", flags: int = 0) -> Any:
    """Call `compile`, with no warnings and with the garbage collector paused.

    Python 3.11.7 keeps one depth counter for all threads while it builds a tree. A collection
    meanwhile can run a finalizer and so switch threads, and a parse there, even by another
    library, corrupts the counter: "SystemError: AST constructor recursion depth mismatch".
    """
    with _LOCK:
        # Not `catch_warnings`, which replaces the filters of every thread.
        warnings.filterwarnings("ignore", module=_FILENAME)
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return compile(text, _FILENAME, "exec", flags, dont_inherit=True)
        except SyntaxError as error:
            error.filename = path
            raise
        finally:
            if was_enabled:
                gc.enable()
