import unittest

from feed import api, store


class Feed(unittest.TestCase):
    def test_two_pages(self):
        db = store.connect()
        for second in 1, 2, 3:
            store.add(db, "acme", second, f"event {second}")
        _, first = api.list_events(db, {"account": "acme", "limit": "2"})
        _, second = api.list_events(db, {"account": "acme", "cursor": first["next"]})
        self.assertEqual([e["created"] for e in first["events"] + second["events"]], [3, 2, 1])
