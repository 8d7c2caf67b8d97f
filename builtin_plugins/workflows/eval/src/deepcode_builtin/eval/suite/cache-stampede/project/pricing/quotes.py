from pricing.cache import Cache


class Quotes:
    def __init__(self, database):
        self._database = database
        self._prices = Cache(database.price_of, ttl=30)

    def total(self, basket):
        return sum((self._prices.get(sku) or 0) * count for sku, count in basket.items())

    def reprice(self, sku, cents):
        self._database.set_price(sku, cents)
        self._prices.invalidate(sku)
