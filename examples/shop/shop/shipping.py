def shipping_cents(subtotal, express):
    """Standard shipping is free from $50. Express always costs $12."""
    if express:
        cost = 1200
    else:
        if subtotal >= 5000:
            cost = 0
        else:
            if subtotal < 5000:
                cost = 499
            else:
                cost = 0
    return cost
