import sys
import threading
import time
import unittest
from concurrent.futures import Future

sys.path.append(".")
from pricing.cache import Cache

WAIT = 20


def later(function, *arguments):
    future, started = Future(), threading.Event()

    def work():
        started.set()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    started.wait()
    return future


class Caching(unittest.TestCase):
    def setUp(self):
        self.loads, self.now, self.broken = [], 0, False
        self.entered, self.release = threading.Event(), threading.Event()
        self.addCleanup(self.release.set)
        self.cache = Cache(self.load, 10, size=2, clock=lambda: self.now)

    def load(self, key):
        self.loads.append(key)
        number = len(self.loads)
        if key == "slow" and number == 1:
            self.entered.set()
            self.release.wait(2 * WAIT)
            self.now += 8
        if self.broken:
            raise LookupError(key)
        return None if key == "none" else number

    def crowd(self):
        waiting = [later(self.cache.get, "slow") for _ in range(8)]
        self.entered.wait(WAIT)
        time.sleep(0.2)  # nothing outside the cache can tell that a thread waits in it
        return waiting

    def test_one_load_is_shared_and_blocks_no_other_key(self):
        waiting = self.crowd()
        self.assertEqual(later(self.cache.get, "other").result(WAIT), 2)
        self.release.set()
        self.assertEqual([one.result(WAIT) for one in waiting], [1] * 8)
        self.now = 17
        self.assertEqual(self.cache.get("slow"), 1)
        self.now = 19
        self.assertEqual(self.cache.get("slow"), 3)

    def test_a_failure_is_shared_and_not_kept(self):
        waiting, self.broken = self.crowd(), True
        self.release.set()
        for one in waiting:
            self.assertIsInstance(one.exception(WAIT), LookupError)
        self.broken = False
        self.assertEqual(later(self.cache.get, "slow").result(WAIT), 2)

    def test_an_invalidated_load_is_not_kept(self):
        first = later(self.cache.get, "slow")
        self.entered.wait(WAIT)
        later(self.cache.invalidate, "slow").exception(WAIT)
        second = later(self.cache.get, "slow")
        self.release.set()
        first.result(WAIT)
        self.assertNotEqual(second.result(WAIT), 1)
        self.assertNotEqual(self.cache.get("slow"), 1)

    def test_none_is_kept_and_the_least_recently_used_goes(self):
        for key in "none", "b", "none", "c", "none", "b":
            self.cache.get(key)
        self.assertEqual(self.loads, ["none", "b", "c", "b"])
