"""Parsing source code, safely from any thread."""

import ast
import gc
import threading
import warnings
from typing import Any

_LOCK = threading.RLock()
_FILENAME = "<parsed by mullover>"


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
