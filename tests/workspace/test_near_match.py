"""Edits whose search text is not an exact copy."""

import pytest

from mullover.workspace.edits import Edit, EditError
from tests.workspace.test_edits import Project

METHOD = "class A:\n    def f(x):\n        if x:\n            return x + 1\n        return 0\n"
GUARDED = METHOD.replace("return x + 1", "if x > 9:\n                x = 9\n            return x")


def edited(tmp_path, text, search, replace):
    project = Project(tmp_path, {"a.txt": text})
    return project.store.read(project.edit(Edit("a.txt", search, replace)), "a.txt").decode()


@pytest.mark.parametrize("step", ["    ", "  ", "\t"])
@pytest.mark.parametrize(
    ("search", "replace"),
    [
        (
            "if x:\n    return x + 1\nreturn 0\n",
            "if x:\n    if x > 9:\n        x = 9\n    return x\nreturn 0\n",
        ),
        ("\tif x:\n\t\treturn x + 1", "\tif x:\n\t\tif x > 9:\n\t\t\tx = 9\n\t\treturn x"),
        (
            "\n  if x :  \n\n    return x+1\n\n",
            "\n  if x:\n    if x > 9:\n      x = 9\n    return x\n\n",
        ),
    ],
)
def test_the_new_lines_are_indented_like_the_file(tmp_path, step, search, replace):
    before, after = (text.replace("    ", step) for text in (METHOD, GUARDED))
    assert edited(tmp_path, before, search, replace) == after


@pytest.mark.parametrize(
    ("before", "search", "replace", "after"),
    [
        ("y = f(a, b) + 1\n", "f(a,b)", "f(b, a)", "y = f(b, a) + 1\n"),
        ("  f(a,\n    b)\n", "f(a, b)", "g()", "  g()\n"),
        ("a\n    b = 1\nc\n", "b=1\n", "", "a\nc\n"),
        ("    b = 1\nc\n", "b=1", "b = 1\nb += 1", "    b = 1\n    b += 1\nc\n"),
        ("    b = 1\nc\n", "b=1", "b = 1\n    b += 1", "    b = 1\n    b += 1\nc\n"),
        ("    b = 1\nc\n", "  b=1\n", "      b = 1\n\n", "        b = 1\n\nc\n"),
        (
            METHOD,
            "if x:\n            return x+1",
            "if x:\n            if x > 9:\n                x = 9\n            return x",
            GUARDED,
        ),
        ("a \r\n  b\r\n", "a\n  b\n", "a\n  c\n", "a\r\n  c\r\n"),
        ("x=1\nx = 1\n", "x = 1", "x = 2", "x=1\nx = 2\n"),
    ],
)
def test_only_the_match_changes(tmp_path, before, search, replace, after):
    assert edited(tmp_path, before, search, replace) == after


@pytest.mark.parametrize(
    ("text", "search", "reason"),
    [
        ("x = 1\nx  = 1\n", "x=1", "more than once"),
        ("not able\n", "notable", "absent"),
        ("max = 10\n", "x=1", "absent"),
        ("a\n", " \n ", "absent"),
        ("if a:\n    b\nc\n", "if a:\n    b\n    c\n", "nearest lines"),
    ],
)
def test_a_match_that_is_in_doubt_is_refused(tmp_path, text, search, reason):
    with pytest.raises(EditError, match=reason):
        edited(tmp_path, text, search, "new")


def test_a_miss_shows_the_nearest_lines(tmp_path):
    text = "".join(f"def f{n}(items):\n    return sum(items) * {n}\n" for n in range(100))
    with pytest.raises(EditError) as caught:
        edited(tmp_path, text, "def f50(things):\n    return sum(things) * 50", "")
    shown = str(caught.value).splitlines()[1:]
    assert [line.split("|")[0] for line in shown] == ["100", "101", "102", "103"]
    assert shown[1].endswith("def f50(items):")


def test_a_long_miss_shows_where_it_differs(tmp_path):
    text = "".join(f"step_{n} = run({n})\n" for n in range(100))
    with pytest.raises(EditError, match=r"step_70 = run\(70\)") as caught:
        edited(tmp_path, text, text.replace("run(70)", "walk(70)"), "")
    assert len(str(caught.value).splitlines()) <= 15
