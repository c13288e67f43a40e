import subprocess
import sys

import pytest

from mullover.workspace.syntax import syntax_error

VALID = [
    ("a.js", "const s = `${n.toLocaleString('en', { a: 2 })}`;"),
    ("a.js", r"const has = (s) => /\(/.test(s);"),
    ("a.ts", "const s = `${n.toLocaleString('en', { a: 2 })}`;"),
    ("a.ts", r"const has = (s) => /\(/.test(s);"),
    ("a.js", "const face = <p>:-) it's fine</p>;"),
    ("a.js", "const face = ':-(' |> trim(%);"),
    ("a.js", "function f(x: ?number): %checks { return x; }"),
    ("a.rs", "fn f<'a>(x: &'a str) -> char { become g('(') }"),
    ("a.c", "#define BEGIN {\nint f() BEGIN return 0; }"),
    ("a.c", '#include "each.h"\nvoid f() { EACH(x) g(x); } }'),
    ("a.cs", "class A { void F() {\n#if X\nif (a) {\n#else\nif (b) {\n#endif\n} } }"),
    ("a.sh", "case $x in a) echo ${=y};; esac; repeat 3 { z }; fi"),
    ("a.py", 'x = f"{d["x"]}"'),
    ("a.py", "def first[T = int](x: T) -> T: ..."),
    ("a.py", "try: pass\nexcept A, B: pass"),
    ("a.py", "lazy import json"),
    ("a.py", "x = {**d for d in dicts}"),
    ("a.unknown", "((("),
]
BROKEN = [
    ("a.py", "x = (1", "never closed"),
    ("a.py", "x = = 1", r"a.py, line 1"),
    ("a.py", "if x:\ny = 1", "indented block"),
    ("a.py", "return 1", "outside function"),
    ("a.json", "{", "Expecting"),
    ("a.toml", "a =", "Invalid"),
    ("a.js", "function f() { return `${g({})}`;", "brackets"),
    ("a.tsx", "const a = <b>{f(1}</b>;", "brackets"),
    ("a.go", "package a\nfunc f() { g() }}", "brackets"),
    ("a.rs", "fn f() { g(1; }", "brackets"),
    ("A.java", "class A { int[ a; }", "brackets"),
    ("a.c", "int f() { return 0;", "brackets"),
]


@pytest.mark.parametrize(("path", "text"), VALID)
def test_code_that_may_be_valid_is_left_to_the_check(path, text):
    assert syntax_error(path, "\n", text) is None
    assert syntax_error(path, "", text) is None


@pytest.mark.parametrize(("path", "text", "reason"), BROKEN)
def test_a_certain_error_is_named_unless_the_file_did_not_parse_before(path, text, reason):
    assert reason in syntax_error(path, "", text)
    assert syntax_error(path, text, f"{text}\n") is None


def test_tree_sitter_is_not_imported_for_valid_python():
    program = (
        "import sys; from mullover.localization import definitions;"
        "from mullover.workspace.syntax import syntax_error;"
        "definitions('a.py', 'x = 1'); syntax_error('a.py', '', 'x = 1');"
        "sys.exit('tree_sitter' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
