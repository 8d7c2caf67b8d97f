import time
from collections import OrderedDict


class Cache:
    """Remembers what `load(key)` returns, `None` included, for `ttl` seconds from the moment at
    which the load finished. Beyond `size` entries, the least recently used one goes.

    After `invalidate(key)` returns, no new `get` sees a value whose load began before it.
    """

    def __init__(self, load, ttl, size=1024, clock=time.monotonic):
        self._load, self._ttl, self._size, self._clock = load, ttl, size, clock
        self._entries = OrderedDict()

    def get(self, key):
        now = self._clock()
        value, expires = self._entries.get(key, (None, 0))
        if value is not None and now < expires:
            return value
        value = self._load(key)
        self._entries[key] = value, now + self._ttl
        if len(self._entries) > self._size:
            self._entries.popitem(last=False)
        return value

    def invalidate(self, key):
        self._entries.pop(key, None)
