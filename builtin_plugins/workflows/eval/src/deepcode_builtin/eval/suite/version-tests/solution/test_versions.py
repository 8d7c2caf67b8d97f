import unittest
from itertools import combinations

from versions import compare, newest, satisfies

ASCENDING = [
    "0.9.9",
    "1.0.0-2",
    "1.0.0-11",
    "1.0.0-a",
    "1.0.0-a.1",
    "1.0.0-b",
    "1.0.0",
    "1.2.0",
    "1.10.0",
]


class Versions(unittest.TestCase):
    def test_order(self):
        for low, high in combinations(ASCENDING, 2):
            self.assertEqual((compare(low, high), compare(high, low)), (-1, 1))
        self.assertEqual(compare("v1.0.0+a", "1.0.0+b"), 0)

    def test_bad_versions(self):
        for text in "1.2", "01.2.3", "1.2.3.4", "1.2.3 ", "x":
            self.assertRaises(ValueError, compare, text, "1.0.0")

    def test_ranges(self):
        for wanted, good, bad in [
            ("1.2.3", ["v1.2.3+x"], ["1.2.4", "1.2.2"]),
            ("~1.2.3", ["1.2.3", "1.2.9"], ["1.2.2", "1.3.0", "1.2.4-a"]),
            ("^1.2.3", ["1.9.0"], ["2.0.0", "1.2.2"]),
            ("^0.2.3", ["0.2.9"], ["0.3.0"]),
            ("^0.0.3", ["0.0.3"], ["0.0.4"]),
        ]:
            self.assertEqual([v for v in good + bad if satisfies(v, wanted)], good)

    def test_newest(self):
        self.assertEqual(newest(["1.2.0", "1.10.0", "1.9.0", "2.0.0"], "^1.0.0"), "1.10.0")
        self.assertIsNone(newest(["2.0.0"], "^1.0.0"))
