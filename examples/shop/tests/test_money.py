import pytest
from shop.money import format_cents, percent_of, to_cents


@pytest.mark.parametrize(("price", "cents"), [("0.75", 75), ("12", 1200), ("1.15", 115)])
def test_prices_become_cents(price, cents):
    assert to_cents(price) == cents


def test_half_a_cent_is_rounded_up():
    assert percent_of(105, 10) == 11


def test_cents_are_shown_with_two_digits():
    assert format_cents(1205) == "$12.05"
