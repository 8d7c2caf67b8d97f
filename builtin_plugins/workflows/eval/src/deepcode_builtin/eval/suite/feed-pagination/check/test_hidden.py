import sys
import unittest

sys.path.append(".")
from feed import api, store


class Paging(unittest.TestCase):
    def fill(self, times):
        self.db = store.connect()
        added = []
        for created in times:
            added.append((created, store.add(self.db, "acme", created, "ours")))
            store.add(self.db, "other", created, "theirs")
        return [number for _, number in sorted(added, reverse=True)]

    def sync(self, limit, between=lambda: None):
        query, seen = {"account": "acme", "limit": str(limit)}, []
        for _ in range(200):
            status, page = api.list_events(self.db, query)
            self.assertEqual(status, 200)
            self.assertTrue(0 < len(page["events"]) <= limit)
            seen += [event["id"] for event in page["events"]]
            if page["next"] is None:
                return seen
            query["cursor"] = page["next"]
            between()
        self.fail("the sync never ended")

    def test_every_event_comes_once_and_in_order(self):
        wanted = self.fill([50] * 7 + [10, 90, 50, 10, 70] + [30] * 8 + [0] * 4)
        for limit in 1, 2, 3, 5, 12, 24, 100:
            self.assertEqual(self.sync(limit), wanted)

    def test_events_that_arrive_meanwhile(self):
        wanted = self.fill([50] * 9)
        self.assertEqual(self.sync(2, lambda: store.add(self.db, "acme", 50, "late")), wanted)

    def test_bad_requests(self):
        self.fill([1, 2, 3])
        for cursor in "abc", "!!!!", "bm90IGEgY3Vyc29y", "游标":
            self.assertEqual(
                api.list_events(self.db, {"account": "acme", "cursor": cursor})[0], 400
            )
        for limit in "0", "101", "ten":
            self.assertEqual(api.list_events(self.db, {"account": "acme", "limit": limit})[0], 400)
