from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mullover.localization import definitions

PYTHON = '''\
"""A module."""
import os
import sys

# In cents.
RATE = 5

@cache
def price(
    item,  # (unbalanced
):
    """One.

    Two.
    """
    # why
    def inner():
        return 1
    return inner()

class Cart(Base):
    """Holds things."""
    limit = 3

    async def total(self):
        # first
        return 0

    def short(self): return 1

    alias = total

if sys.platform == "win32":
    def bell():
        pass
'''


def outline(path, text):
    return [(d.name, d.start, d.body, d.end) for d in definitions(path, text)]


def test_python_is_split_into_imports_constants_functions_and_members():
    assert outline("shop.py", PYTHON) == [
        ("", 2, 0, 3),
        ("RATE", 5, 0, 6),
        ("price", 8, 16, 19),
        ("Cart", 21, 0, 23),
        ("Cart.total", 25, 26, 27),
        ("Cart.short", 29, 0, 29),
        ("Cart.alias", 31, 0, 31),
        ("bell", 34, 35, 35),
    ]
    assert definitions("shop.py", PYTHON)[2].docstring == (12, 15)


def test_python_that_does_not_parse_is_split_by_indentation():
    text = 'def a(x):\n    """Doc\nat the margin."""\n    return x +\n\n@b\ndef c():\n    pass\n'
    assert outline("broken.py", text) == [("a", 1, 4, 4), ("c", 6, 8, 8)]


def test_form_feeds_and_lone_carriage_returns_do_not_shift_lines():
    assert outline("a.py", "# a\rb\n\f\ndef f():\n    return 1") == [("f", 3, 4, 4)]


LANGUAGES = {
    "a.ts": (
        'import { a } from "./a";\n/** Adds. */\nexport const add = (a: number) => {\n'
        '  return "}" + /[`{]/.source;\n};\nexport class Cart<T> extends Base {\n'
        "  private items: T[] = [];\n  @log\n  async total(\n    rate: number,\n"
        "  ): Promise<number> {\n    return `\n}`;\n  }\n}\nexport default function main() {\n"
        "  if (a) {\n    b();\n  }\n}\n",
        [("add", 2, 4, 5), ("Cart.total", 8, 12, 14), ("main", 16, 17, 20)],
    ),
    "a.js": (
        "module.exports = {\n  twice(x) {\n    return 2 * x;\n  },\n  half: function (x) {\n"
        "    return x / 2;\n  },\n};\nconst next = (x) =>\n  x + 1;\n",
        [("exports.twice", 2, 3, 4), ("exports.half", 5, 6, 7), ("next", 9, 10, 10)],
    ),
    "a.test.js": (
        'describe("a cart", () => {\n  it("adds up", async () => {\n    check();\n  });\n});\n',
        [("a cart.adds up", 2, 3, 4)],
    ),
    "a.go": (
        "package a\n\n// Total adds.\nfunc (c *Cart) Total() (int, error) {\n\treturn 0, nil\n}\n"
        "\nfunc New[T any]() *Cart {\n\treturn nil\n}\n",
        [("Cart.Total", 3, 5, 6), ("New", 8, 9, 10)],
    ),
    "a.rs": (
        "impl<'a> Sum for Cart<'a> {\n    #[inline]\n    pub fn total(&'a self) -> u32 {\n"
        "        0\n    }\n}\n",
        [("Cart.total", 2, 4, 5)],
    ),
    "A.java": (
        "public class Cart {\n    @Override\n    public List<Item> items(int n)\n"
        "            throws IOException {\n        return null;\n    }\n}\n",
        [("Cart.items", 2, 5, 6)],
    ),
    "a.c": (
        "#include <a.h>\nstatic int\nadd(int a, int b)\n{\n#ifdef X\n    a++;\n#endif\nout:\n"
        "    return a;\n}\nchar *name(void) {\n    return 0;\n}\n",
        [("add", 2, 5, 10), ("name", 11, 12, 13)],
    ),
    "a.rb": (
        "module Shop\n  class Cart\n    def self.empty?\n      true\n    end\n\n    private\n\n"
        "    def total(rate)\n      0\n    rescue\n      1\n    end\n  end\nend\n",
        [("Shop.Cart.empty", 3, 4, 5), ("Shop.Cart.total", 9, 10, 13)],
    ),
    "a.sh": (
        'greet() {\n  echo "$#" dir/*\n}\nfunction part {\n  exit\n}\ngreet\n',
        [("greet", 1, 2, 3), ("part", 4, 5, 6)],
    ),
    "unindented.tsx": (
        "export const Cart = memo(() => {\nconst a = `${`}`}`;\nreturn <b>it's</b>;\n});\n",
        [("Cart", 1, 2, 4)],
    ),
    "macro.c": (
        "int\nfirst(void)\n{\n#if A\n    if (a) {\n#else\n    if (b) {\n#endif\n        f();\n"
        "    }\n}\nint second(void)\n{\n    EACH(x) {\n        g(x);\n    }\n}\n",
        [("first", 2, 4, 11), ("second", 12, 14, 17)],
    ),
    "a.cpp": (
        "namespace shop {\nclass Cart {\n public:\n  template <class T>\n  T& total() const {\n"
        "    return t;\n  }\n};\n}\n",
        [("shop.Cart.total", 4, 6, 7)],
    ),
    "A.cs": (
        "namespace Shop;\nclass Cart\n{\n    [Pure]\n    public int Total()\n    {\n"
        "        return 0;\n    }\n}\n",
        [("Cart.Total", 4, 7, 8)],
    ),
    "A.kt": (
        "class Cart(val n: Int) {\n    @Pure\n    fun total(): Int {\n        return 0\n    }\n}\n",
        [("Cart.total", 2, 4, 5)],
    ),
    "A.swift": (
        "extension Cart {\n    func total() -> Int {\n        return 0\n    }\n}\n",
        [("Cart.total", 2, 3, 4)],
    ),
    "a.php": (
        "<?php\nclass Cart {\n    public function total()\n    {\n        return 0;\n    }\n}\n",
        [("Cart.total", 3, 5, 6)],
    ),
    "a_spec.rb": (
        'RSpec.describe "a cart" do\n  it "adds up" do\n    check\n  end\nend\n',
        [("a cart.adds up", 2, 3, 4)],
    ),
    "newer.py": (
        'class Cart[T]:\n    @cache\n    def total(self):\n        """Doc."""\n'
        '        return f"{d["x"]}"\n',
        [("Cart.total", 2, 5, 5)],
    ),
    # These have no grammar.
    "a.exs": (
        'defmodule Shop.Cart do\n  def total(x) do\n    x\n  end\n\n  test "adds up" do\n'
        "    check()\n  end\nend\n",
        [("Cart.total", 2, 3, 4), ("Cart.adds up", 6, 7, 8)],
    ),
    "a.lua": ("-- Adds.\nlocal function add(a, b)\n  return a + b\nend\n", [("add", 1, 3, 4)]),
    "a.pl": ("sub Shop::add\n{\n    return 1;\n}\n", [("add", 1, 3, 4)]),
    "a.scala": (
        "object Cart {\n  def total(\n    n: Int\n  ): Int = {\n    n\n  }\n}\n",
        [("Cart.total", 2, 5, 6)],
    ),
    "a.dart": (
        "class Cart {\n  @override\n  int total(int n) {\n    return n;\n  }\n}\n",
        [("Cart.total", 2, 4, 5)],
    ),
    "a.vue": (
        "<script>\nexport default {\n  data() {\n    return {};\n  },\n};\nconst add = (a) => {\n"
        "  return a;\n};\n</script>\n",
        [("data", 3, 4, 5), ("add", 7, 8, 9)],
    ),
}


@pytest.mark.parametrize("path", LANGUAGES)
def test_functions_are_found_in_other_languages(path):
    text, functions = LANGUAGES[path]
    assert [found for found in outline(path, text) if found[2]] == functions


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.ts", "export const LIMIT: number = f(3);"),
        ("a.go", "const LIMIT = 3"),
        ("a.go", "var LIMIT int = 3"),
        ("a.rs", "pub const LIMIT: u32 = 3;"),
        ("a.c", "#define LIMIT 3"),
        ("a.c", "static const int LIMIT[] = {3};"),
        ("a.sh", "LIMIT=3"),
    ],
)
def test_constants_are_named(path, line):
    assert outline(path, line) == [("LIMIT", 1, 0, 1)]


def test_threads_outline_at_once():
    files = [(path, text * 20) for path, (text, _) in LANGUAGES.items()] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda file: outline(*file), files)) == [outline(*f) for f in files]


@pytest.mark.parametrize("opening", ["class A {\n", "x = {\n", "(function () {\n", "#if A\n"])
@pytest.mark.parametrize("path", ["a.js", "a.cpp", "a.scala"])
def test_deep_nesting_is_outlined(path, opening):
    text = "".join(" " * depth + opening for depth in range(1200)) + "}\n" * 1200
    assert all(found.text in text for found in definitions(path, text))


LINES = [line for text, _ in LANGUAGES.values() for line in text.split("\n")] + PYTHON.split("\n")


@settings(deadline=None)
@given(st.sampled_from([*LANGUAGES, "a.py"]), st.lists(st.sampled_from(LINES) | st.text()))
def test_any_text_gives_verbatim_excerpts_that_do_not_overlap(path, lines):
    text, taken = "\n".join(lines), 0
    for found in definitions(path, text):
        assert found.start > taken
        assert found.lines == text.split("\n")[found.start - 1 : found.end]
        assert not found.body or found.start < found.body <= found.end
        taken = found.end
