from shop.cart import Cart


def test_an_empty_cart_costs_nothing():
    assert Cart().total() == 0


def test_a_discount_comes_off_the_subtotal():
    cart = Cart(discount=10)
    cart.add("mug", 2)
    assert cart.total() == 1530


def test_the_total_is_the_sum_of_the_listed_prices():
    cart = Cart()
    cart.add("kettle")
    cart.add("pencil")
    assert cart.total() == 1999 + 75


def test_the_receipt_lists_products_and_total():
    cart = Cart()
    cart.add("notebook", 3)
    assert cart.receipt() == "3 x notebook\nTotal: $12.75"
