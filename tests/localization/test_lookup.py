import pytest

from mullover.localization import look_up
from mullover.localization.lookup import MAX_CHARACTERS, MAX_EXCERPTS
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from tests.support.projects import git, repository

CART = 'class Cart:\n    def total(self):\n        return "é due"\n\ndef total():\n    return 1\n'


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lookup")
    files = {
        "shop/cart.py": CART.replace("\n", "\r\n"),
        "long.py": "".join(f"value_{number} = 'common'\n" for number in range(3_000)),
        ".env": "TOKEN=hunter2\n",
        "logo.png": b"\0hunter2",
        "app.min.js": "function hunter2(){}",
    }
    root = repository(folder / "project", files)
    (root / "link.py").symlink_to("hunter2")
    git(root, "add", "link.py")
    store = ObjectStore(folder / "home" / "objects")
    tree = capture(root, store, home=folder / "home").tree
    return lambda query: look_up(store, tree, query)


@pytest.mark.parametrize("query", ["shop/cart.py", "./shop/cart.py", "`cart.py`"])
def test_a_path_gives_the_file(ask, query):
    assert [found.text for found in ask(query)] == [CART]


def test_a_range_gives_those_lines(ask):
    assert [(found.start, found.end) for found in ask("shop/cart.py:5-99")] == [(5, 6)]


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
