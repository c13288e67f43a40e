from shop.money import to_cents

PRICES = {"mug": "8.50", "notebook": "4.25", "kettle": "19.99", "pencil": "0.75"}


def unit_price(product):
    """What one of a product costs."""
    return to_cents(PRICES[product])
