import ast
import gc
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from mullover.core.parsing import compile_python, parse_python

LONG = "def f(x):\n    return [x + 1, {'a': (x, x)}]\n" * 500


def parse_as_another_library():
    ast.parse("x = 1")


@pytest.mark.parametrize("other", [parse_as_another_library, lambda: parse_python("x = 1")])
def test_a_parse_survives_a_collection_that_lets_another_thread_parse(other):
    """With a plain `ast.parse`, Python 3.11.7 raises SystemError here every time."""
    threads = []

    def switch_threads(phase, info):
        if not threads:
            threads.append(threading.Thread(target=other))
            threads[0].start()
            threads[0].join(1)

    gc.collect()  # so that the next collection falls due in mid-parse
    gc.callbacks.append(switch_threads)
    try:
        module = parse_python(LONG)
        gc.collect()
    finally:
        gc.callbacks.remove(switch_threads)
    threads[0].join()
    assert len(module.body) == 500


def test_threads_leave_the_collector_on():
    with ThreadPoolExecutor(4) as pool:
        modules = list(pool.map(parse_python, [LONG, "x = ("] * 10))
    assert [bool(module) for module in modules] == [True, False] * 10
    assert gc.isenabled()


def test_a_collector_that_was_off_stays_off():
    gc.disable()
    try:
        parse_python("x = 1")
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_only_warnings_about_the_parsed_code_are_silenced():
    with warnings.catch_warnings(action="error"):
        assert compile_python("x = '\\d' is 1")
        with pytest.raises(SyntaxWarning):
            warnings.warn("another", SyntaxWarning, stacklevel=1)


def test_an_error_names_the_file():
    with pytest.raises(SyntaxError, match=r"shop\.py, line 2"):
        compile_python("x = 1\ny = (", "shop.py")


@pytest.mark.parametrize(
    "text", ["x = (", "\0", "'\ud800'", "-" * 100_000 + "1", "1+" * 99_999 + "1"], ids=range(5)
)
def test_text_that_cannot_be_parsed_gives_none(text):
    assert parse_python(text) is None
