from collections import Counter

from shop.catalog import unit_price
from shop.money import format_cents, percent_of


class Cart:
    def __init__(self, discount=0):
        self.discount = discount
        self.quantities = Counter()

    def add(self, product, quantity=1):
        self.quantities[product] += quantity

    def subtotal(self):
        return sum(unit_price(product) * n for product, n in self.quantities.items())

    def total(self):
        return self.subtotal() - percent_of(self.subtotal(), self.discount)

    def receipt(self):
        lines = [f"{n} x {product}" for product, n in self.quantities.items()]
        return "\n".join([*lines, f"Total: {format_cents(self.total())}"])
