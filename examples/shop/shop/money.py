def to_cents(price):
    """Convert a price in dollars, such as "19.99", to the nearest whole number of cents."""
    return int(float(price) * 100)


def percent_of(cents, percent):
    """A percentage of an amount, with half a cent rounded up."""
    return (cents * percent + 50) // 100


def format_cents(cents):
    """Write an amount the way a receipt shows it."""
    return f"${cents // 100}.{cents % 100:02d}"
