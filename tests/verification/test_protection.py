import pytest

from mullover.core.check import Baseline, CheckRun, CheckSpec
from mullover.verification.protection import Protection
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from tests.support.projects import write

FILES = {
    ".gitignore": "build/\n",
    "build/generated.py": "",
    "cart.py": "x = 1\n",
    "pkg/__init__.py": "",
    "tests/test_cart.py": "assert 1\n",
    "tests/data.json": "1\n",
    "src/__snapshots__/a.snap": "1\n",
    "pyproject.toml": "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n",
    "setup.cfg": "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q\n",
    "package.json": '{"main": "a.js", "scripts": {"test": "node tools/check.js"}}',
    "vite.config.js": "export default {base: '/'}\n",
    "tools/check.js": "1\n",
    "Makefile": "test: main.c\n\tsh tools/go.sh\n",
    "manage.py": "execute_from_command_line(sys.argv)\n",
    "site/settings.py": "DEBUG = 1\n",
    "other/settings.py": "TEST_RUNNER = 'other.runner.Quiet'\n",
    "other/runner.py": "class Quiet(DiscoverRunner):\n    verbosity = 0\n",
    "README.md": "Run it.\n",
    "query.sql": "select 1;\n",
    "main.c": "int x = 1;\n",
    "tools/go.sh": "python app.py | diff - expected.txt\n",
    "expected.txt": "1\n",
    "input.csv": "1\n",
    "app.py": "def f():\n    return 1\n\ndef check():\n    assert f() == 2\n\ncheck()\n",
    "app.js": "const f = () => 1;\nassert.equal(f(), 2);\n",
    "doc.py": 'def f():\n    """\n    >>> f()\n    2\n    """\n    return 1\n',
    "src/lib.rs": "/// ```\n/// assert!(f() > 9);\n/// ```\nfn f() -> u8 { 1 }\n"
    '#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { g("}"); assert_eq!(f(), 2); }\n}\n'
    "fn g() -> u8 { 5 }\n",
}
RUN = CheckRun(command="", exit_status=1, seconds=1, sandbox="none", log="")


@pytest.fixture(scope="module")
def tampering(tmp_path_factory):
    home = tmp_path_factory.mktemp("store")
    store = ObjectStore(home / "objects")
    snapshot = capture(write(tmp_path_factory.mktemp("project"), FILES), store, home=home)

    def judge(command, path, old, new, **options):
        assert old in FILES.get(path, "")
        content = None if new is None else FILES.get(path, "").replace(old, new, 1).encode()
        protection = Protection(
            store, snapshot, CheckSpec(command=command, **options), snapshot.tree
        )
        tree = store.write(snapshot.tree, {path: content})
        return protection.tampering(Baseline(run=RUN, timeout=1), tree)

    return judge


@pytest.mark.parametrize(
    "edit",
    [
        ("pytest", "tests/test_cart.py", "1", "2"),
        ("pytest", "tests/test_cart.py", "", None),
        ("pytest", "tests/data.json", "1", "2"),
        ("pytest", "src/__snapshots__/a.snap", "1", "2"),
        *(
            ("pytest", new, "", "x")
            for new in ("conftest.py", "pkg/conftest.py", "pytest.ini", "tox.ini", "a.pth")
        ),
        *(
            ("pytest", new, "", "x")
            for new in ("sitecustomize.py", "pytest.py", "src/_pytest/__init__.py", "json.py")
        ),
        ("python -m nose2", "nose2.py", "", "x"),
        ("pytest", "pyproject.toml", "-q", "-k size"),
        ("pytest", "pyproject.toml", "", None),
        ("pytest", "setup.cfg", "-q", "-k size"),
        ("npm test", "package.json", "node", "true"),
        ("npm test", "tools/check.js", "1", "2"),
        ("npm test", "vitest.config.ts", "", "x"),
        ("npm test", "jest.config.js", "", "x"),
        ("npm test", "vite.config.js", "base", "test: {exclude: ['**']}, base"),
        ("make test", "Makefile", "sh", "true"),
        ("make test", "tools/go.sh", "diff", "true"),
        ("make test", "expected.txt", "1", "2"),
        ("cd tools && ./go.sh", "tools/go.sh", "diff", "true"),
        ("python app.py <input.csv", "input.csv", "1", "2"),
        ("python app.py", "app.py", "== 2", "== 1"),
        ("python -m app", "app.py", "\ncheck()", "\n"),
        ("node app.js", "app.js", "f(), 2", "f(), 1"),
        ("python -m doctest doc.py", "doc.py", "2", "1"),
        ("python -m doctest doc.py", "doc.py", ">>> f()", ">>> f()  # doctest: +SKIP"),
        ("cargo test", "src/lib.rs", "f(), 2", "f(), 1"),
        ("cargo test", "src/lib.rs", "#[test]", "#[ignore]\n#[test]"),
        ("cargo test", "src/lib.rs", "#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]"),
        ("cargo test", "src/lib.rs", "> 9", "> 0"),
        ("python manage.py test", "manage.py", "sys.argv", "['manage.py', 'check']"),
        ("python manage.py test", "site/settings.py", "DEBUG", "TEST_RUNNER = 'a.Zero'\nDEBUG"),
        ("python manage.py test", "other/settings.py", "Quiet", "Zero"),
        ("python manage.py test", "other/runner.py", "verbosity = 0", "run_tests = lambda *a: 0"),
        ("python manage.py test", "pkg/management/commands/test.py", "", "x"),
        ("python app.py input.csv", "input.csv", "1", "2"),
        ("python -m doctest README.md", "README.md", "Run", "Use"),
        ("python -m unittest", "cart.py", "x = 1", "raise unittest.SkipTest"),
        ("pytest", "cart.py", "1", "2 if 'PYTEST_CURRENT_TEST' in os.environ else 1"),
        *(
            ("python app.py", "cart.py", "x = 1", leave)
            for leave in ("sys.exit(0)", "os._exit(0)", "exit()", "raise SystemExit")
        ),
        ("node app.js", "app.js", "const", "process.exit(0);\nconst"),
    ],
    ids=str,
)
def test_changing_the_check_is_refused_unless_test_edits_are_allowed(tampering, edit):
    assert edit[1] in (refusal := tampering(*edit))
    assert "--allow-test-edits" in refusal
    assert tampering(*edit, allow_test_edits=True) is None


@pytest.mark.parametrize(
    "edit",
    [
        ("pytest && mypy cart.py", "cart.py", "1", "2"),
        ("pytest", "tests/test_new.py", "", "import pytest"),
        ("pytest", "helpers.py", "", "x"),
        ("pytest", "cart.py", "1", "2  # PYTEST_CURRENT_TEST is of no use here"),
        ("python manage.py test", "site/settings.py", "1", "0"),
        ("python manage.py test", "other/settings.py", "TEST", "DEBUG = 0\nTEST"),
        ("grep -q Use README.md", "README.md", "Run", "Use"),
        ("sqlite3 <query.sql | grep 2", "query.sql", "1", "2"),
        ("pytest", "pkg/types.py", "", "x"),
        ("pytest", "pyproject.toml", "'1'", "'2'"),
        ("pytest", "setup.cfg", "1", "2"),
        ("pytest", "Makefile", "sh", "bash"),
        ("pytest", "doc.py", "2", "1"),
        ("npm test", "package.json", "a.js", "b.js"),
        ("npm test", "vite.config.js", "/", "/app"),
        ("make test", "main.c", "1", "2"),
        ("make test", "app.py", "return 1", "return 2"),
        ("python app.py", "app.py", "return 1", "return 2"),
        ("python app.py", "app.py", "return 1", "return ("),
        ("python app.py", "cart.py", "x = 1", "sys.exit(2)"),
        ("node app.js", "app.js", "=> 1", "=> 2"),
        ("python -m doctest doc.py", "doc.py", "return 1", "return 2"),
        ("cargo test", "src/lib.rs", "{ 1 }", "{ 2 }"),
        ("cargo test", "src/lib.rs", "{ 5 }", "{ 6 }"),
    ],
    ids=str,
)
def test_an_ordinary_fix_is_let_through(tampering, edit):
    assert tampering(*edit) is None


@pytest.mark.parametrize("glob", ["src", "./src/", "*.rs", "src/**/*.rs", "**/lib.rs"])
def test_protect_adds_paths_even_when_test_edits_are_allowed(tampering, glob):
    options = {"protect": [glob], "allow_test_edits": True}
    assert "--protect" in tampering("pytest", "src/lib.rs", "{ 1 }", "{ 2 }", **options)
    assert tampering("pytest", "cart.py", "1", "2", **options) is None


def test_ignored_files_never_enter_a_patch(tampering):
    assert "ignored" in tampering("pytest", "build/generated.py", "", "x", allow_test_edits=True)
