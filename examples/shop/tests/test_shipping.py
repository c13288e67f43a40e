import pytest
from shop.shipping import shipping_cents


@pytest.mark.parametrize(
    ("subtotal", "express", "cents"),
    [(4999, False, 499), (5000, False, 0), (100, True, 1200), (9000, True, 1200)],
)
def test_shipping(subtotal, express, cents):
    assert shipping_cents(subtotal, express) == cents
