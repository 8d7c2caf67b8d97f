import threading
import time
from collections import OrderedDict
from concurrent.futures import Future


class Cache:
    """A thread-safe cache with a time to live, in which callers share the load of a key."""

    def __init__(self, load, ttl, size=1024, clock=time.monotonic):
        self._load, self._ttl, self._size, self._clock = load, ttl, size, clock
        self._entries, self._loading, self._lock = OrderedDict(), {}, threading.Lock()

    def get(self, key):
        with self._lock:
            if key in self._entries and self._clock() < self._entries[key][1]:
                self._entries.move_to_end(key)
                return self._entries[key][0]
            shared = self._loading.setdefault(key, mine := Future())
        if shared is mine:
            try:
                mine.set_result(self._keep(key, mine, self._load(key)))
            except BaseException as error:
                with self._lock:
                    if self._loading.get(key) is mine:
                        del self._loading[key]
                mine.set_exception(error)
        return shared.result()

    def invalidate(self, key):
        with self._lock:
            self._entries.pop(key, None)
            self._loading.pop(key, None)

    def _keep(self, key, load, value):
        with self._lock:
            if self._loading.get(key) is load:  # or else it was invalidated meanwhile
                del self._loading[key]
                self._entries[key] = value, self._clock() + self._ttl
                self._entries.move_to_end(key)
                if len(self._entries) > self._size:
                    self._entries.popitem(last=False)
        return value
