import datetime
import enum
import re
from collections import OrderedDict, namedtuple
from decimal import Decimal

import pytest

from mullover.localization.tracer.values import describe


def refuse(*_):
    raise SystemExit("The project's code ran.")


HOOKS = ("__repr__", "__str__", "__len__", "__iter__", "__getitem__", "__getattribute__", "__eq__")
Meta = type("Meta", (type,), {"__getattribute__": refuse, "__repr__": refuse})


def hostile(*bases, **members):
    return Meta("Hostile", bases, dict.fromkeys(HOOKS, refuse) | members)


class Point:
    __slots__ = ("x", "y")

    def __init__(self):
        self.x = 1


def test_plain_values_look_as_they_would_be_written():
    loop = []
    loop.append(loop)
    zone = datetime.UTC
    for value, text in [
        (None, "None"),
        ((True,), "(True,)"),
        (set(), "set()"),
        ({"a": [1.5, b"x"]}, "{'a': [1.5, b'x']}"),
        (list(range(10**6)), "[0, 1, 2, 3, ...999996 more]"),
        (loop, "[[[[...]]]]"),
        (10**5000, "<a huge int>"),
        (Decimal("1.10"), "Decimal('1.10')"),
        (re.compile("a+"), "re.compile('a+')"),
        (enum.IntEnum("Colour", "RED").RED, "Colour.RED"),
        (OrderedDict(a=1), "OrderedDict({'a': 1})"),
        (namedtuple("Pair", "a b")(1, 2), "Pair((1, 2))"),
        (datetime.time(1, 2, tzinfo=zone), "time(1, 2, 0, tzinfo=datetime.timezone.utc)"),
        (Point(), "Point(x=1)"),
        (object(), "<object>"),
        (refuse, "<function refuse>"),
    ]:
        assert describe(value) == text


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: hostile(), "<class Hostile>"),
        (lambda: hostile()(), "<Hostile>"),
        (lambda: hostile(__dict__=property(refuse), size=property(refuse))(), "<Hostile>"),
        (lambda: hostile(str)("a"), "'a'"),
        (lambda: hostile(list)([1]), "Hostile([1])"),
        (lambda: hostile(dict)(a=1), "Hostile({'a': 1})"),
        (
            lambda: datetime.time(tzinfo=hostile(datetime.tzinfo)()),
            "time(0, 0, 0, tzinfo=<Hostile>)",
        ),
    ],
)
def test_no_code_of_the_value_s_own_runs(make, text):
    assert describe(make(), ["size"]) == text


def test_an_object_shows_the_attributes_that_are_wanted():
    cart = type("Cart", (), {})()
    cart.name, cart.items = "mine", [Point()]
    assert describe(cart) == "Cart(name='mine')"
    assert describe(cart, ["items", "absent"]) == "Cart(items=[<Point>])"
