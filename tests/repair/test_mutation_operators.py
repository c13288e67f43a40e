"""The small edits that code tries by itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mullover.core.excerpt import Excerpt
from mullover.repair.mutation_operators import mutations


def suspect(line, path="f.py", header="def f(low, high, items):"):
    return Excerpt(path=path, start=10, text=f"{header}\n    {line}\n", body=11, hot_lines=(11,))


def tried(line, **more):
    return [edit.replace.strip() for edit in mutations([suspect(line, **more)])]


@pytest.mark.parametrize(
    ("faulty", "fixed"),
    [
        ("if low < high:", "if low <= high:"),
        ("if low or not high:", "if low or high:"),
        ("if low in items:", "if low not in items:"),
        ("if low not in items:", "if low in items:"),
        ("return max(items[1:])", "return min(items[1:])"),
        ("return max(items[1:])", "return max(items[0:])"),
        ("return range(low, high)", "return range(low, high + 1)"),
        ("return range(low, high)", "return range(high, low)"),
        ("return -low * high", "return low * high"),
        ("return g(low).size - high[0]", "return high[0] - g(low).size"),
        ("return low + 2 * g(high, 1) if items else 0", "return low if items else 0"),
        ("return low > 1 and high > -1 or items", "return low > 1 or items"),
        ("items.append(low)  # kept", "items.append(high)  # kept"),
        ("items.clear()", ""),
    ],
)
def test_a_common_mistake_is_fixed(faulty, fixed):
    assert fixed in tried(faulty)


def test_other_languages_have_their_own_operators():
    found = tried("return !a && b === 1 // a < b", path="f.js", header="function f(a, b) {")
    for fixed in ("a && b === 1", "!a || b === 1", "!a && b !== 1", "!a && a === 1"):
        assert f"return {fixed} // a < b" in found


def test_a_guard_is_never_dropped():
    assert "" not in tried("raise ValueError(low)") + tried("assert low")


def test_strings_and_comments_are_left_alone():
    assert tried('return "low < 1"  # high + 1') == []


@pytest.mark.parametrize("idle", ["low + 0 - high * 2", "low + 1 - high * 1"])
def test_it_writes_nothing_that_a_person_would_not(idle):
    assert f"return {idle}" not in tried("return low + 1 - high * 2")
    assert "return low - low" not in tried("return low - high")


def test_the_likelier_suspect_and_the_likelier_mutation_come_first():
    first, second = suspect("return low < high"), suspect("return low < high", path="g.py")
    edits = [(edit.path, edit.replace.strip()) for edit in mutations([first, second])]
    assert edits[0] == ("f.py", "return low <= high")
    assert edits.index(("g.py", "return low <= high")) < edits.index(("f.py", "return low > high"))


@given(st.text("lowhig 01²٣()[]+-*/<=!,:.#\"'", max_size=40))
def test_any_line_gives_distinct_edits_of_that_line(line):
    edits = mutations([suspect(line)])
    assert len(set(edits)) == len(edits)
    assert all(e.search.rstrip("\n") == f"    {line}" != e.replace for e in edits)
