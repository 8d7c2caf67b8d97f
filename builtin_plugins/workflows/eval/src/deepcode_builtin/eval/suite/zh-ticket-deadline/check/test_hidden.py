import sys
import unittest
from datetime import datetime

sys.path.append(".")
from sla import deadline as sla

CASES = [
    ("2024-09-10T11:30+08:00", 60, "2024-09-10T14:00"),
    ("2024-09-10T11:00+08:00", 60, "2024-09-10T12:00"),
    ("2024-09-10T12:30+08:00", 270, "2024-09-10T18:00"),
    ("2024-09-10T07:00+08:00", 1, "2024-09-10T09:01"),
    ("2024-09-13T17:30+08:00", 60, "2024-09-14T09:30"),
    ("2024-09-30T17:00+08:00", 120, "2024-10-08T10:00"),
    ("2024-09-28T19:00-07:00", 30, "2024-09-29T10:30"),
    ("2024-12-31T09:30+00:00", 60, "2025-01-02T09:30"),
    ("2025-01-24T09:00+08:00", 450 * 4, "2025-02-05T18:00"),
]
at = datetime.fromisoformat


class Deadlines(unittest.TestCase):
    def test_deadlines(self):
        for opened, minutes, due in CASES:
            self.assertEqual(sla.deadline(at(opened), minutes).isoformat(), f"{due}:00+08:00")

    def test_working_minutes(self):
        for opened, minutes, due in CASES:
            self.assertEqual(sla.working_minutes(at(opened), at(f"{due}+08:00")), minutes)
            self.assertEqual(sla.working_minutes(at(f"{due}+08:00"), at(opened)), 0)
        self.assertEqual(sla.working_minutes(at("2024-10-01T00:00Z"), at("2024-10-07T12:00Z")), 0)

    def test_what_cannot_be_known(self):
        naive, late = at("2024-09-10T10:00"), at("2025-12-31T17:00+08:00")
        self.assertRaises(ValueError, sla.deadline, naive, 10)
        self.assertRaises(ValueError, sla.working_minutes, naive, naive)
        self.assertRaises(LookupError, sla.deadline, late, 120)
