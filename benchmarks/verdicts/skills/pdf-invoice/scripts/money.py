TAX_RATE = 0.10


def with_tax(amount):
    return round(amount * (1 + TAX_RATE), 2)
