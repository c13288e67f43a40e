import pytest

from mullover.localization import look_up
from mullover.localization.lookup import MAX_CHARACTERS, MAX_EXCERPTS
from mullover.tools.code import CodeTools
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from tests.support.projects import git, repository

CART = 'class Cart:\n    def total(self):\n        return "é due"\n\ndef total():\n    return 1\n'


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lookup")
    files = {
        "shop/cart.py": CART.replace("\n", "\r\n"),
        "long.py": "".join(f"value_{number} = 'common'\n" for number in range(3_000)),
        "wide.py": "class Wide:\n" + "".join(f"    def m{n}(self): ...\n" for n in range(9)),
        ".env": "TOKEN=hunter2\n",
        "logo.png": b"\0hunter2",
        "app.min.js": "function hunter2(){}",
    }
    root = repository(folder / "project", files)
    (root / "link.py").symlink_to("hunter2")
    git(root, "add", "link.py")
    store = ObjectStore(folder / "home" / "objects")
    snapshot = capture(root, store, home=folder / "home")
    return CodeTools(store, snapshot, snapshot.tree, may_edit=False, verifier=None)


@pytest.fixture
def ask(tools):
    return lambda query: look_up(tools.store, tools.tree, query).shown


@pytest.mark.parametrize("query", ["shop/cart.py", "./shop/cart.py", "`cart.py`"])
def test_a_path_gives_the_file(ask, query):
    assert [found.text for found in ask(query)] == [CART]


@pytest.mark.parametrize("query", ["shop/cart.py:5-99", "shop/cart.py, lines 5-6"])
def test_a_range_gives_those_lines(ask, query):
    assert [(found.start, found.end) for found in ask(query)] == [(5, 6)]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("total", ["Cart.total", "total"]),
        ("Cart.total()", ["Cart.total"]),
        ("shop.cart.total", ["total"]),
        ("Cart", ["Cart", "Cart.total"]),
        ("é due", ["Cart.total"]),
        ("shop/cart.py:3", ["Cart.total"]),
    ],
)
def test_a_name_a_text_or_a_line_gives_definitions(ask, query, names):
    assert [found.name for found in ask(query)] == names


@pytest.mark.parametrize(
    "query",
    [
        *(".env", ".env:1-1", "TOKEN", "hunter2", "link.py", "logo.png", "app.min.js"),
        *("", "\0", "\ud800", "--all", "../absent.py", "shop/cart.py:90-99", "shop/cart.py:0"),
    ],
)
def test_secrets_links_binaries_and_nonsense_give_nothing(ask, query):
    assert ask(query) == []


def test_answers_are_bounded(ask):
    assert len(ask("common")) == MAX_EXCERPTS
    assert MAX_CHARACTERS / 2 < len(ask("long.py")[0].text) <= MAX_CHARACTERS


def test_read_names_what_it_leaves_out(tools, ask):
    assert tools.read("Wide").endswith("Not shown:\nwide.py:9-9 Wide.m7\nwide.py:10-10 Wide.m8")
    assert tools.read("long.py").endswith(f"Not shown:\nlong.py:{ask('long.py')[0].end + 1}-3000")
    assert "Not shown" not in tools.read("Cart")
