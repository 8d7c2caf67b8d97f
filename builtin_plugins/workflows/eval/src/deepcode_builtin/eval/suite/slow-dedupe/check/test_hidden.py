import json
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(".")
from crm import dedupe, normalise


def expected(contacts):
    """What the slow job printed."""
    groups = []
    for index, contact in enumerate(contacts):
        keys = {normalise.email(contact.get("email")), normalise.phone(contact.get("phone"))}
        joined = [one for one in groups if one[0] & keys - {None}]
        groups = [one for one in groups if one not in joined]
        places = sorted([index, *(place for one in joined for place in one[1])])
        groups.append((keys.union(*(one[0] for one in joined)), places))
    for _, places in groups:
        members = [contacts[place] for place in places]
        tags = [tag for member in members for tag in member["tags"]]
        name = max((member["name"] for member in members), key=len)
        ids = [member["id"] for member in members]
        yield {"ids": ids, "name": name, "tags": sorted(set(tags), key=tags.index)}


def messy(dice, count):
    return [
        {
            "id": number,
            "name": dice.choice(["Al", "Bo", "Cyd", "Dee", ""]),
            "email": dice.choice([None, "none", f"P{dice.randrange(count)}+{number}@example.com"]),
            "phone": dice.choice(["12", f"+1 202-555-{dice.randrange(count // 2):04}"]),
            "tags": dice.sample("abcdef", 2),
        }
        for number in dice.sample(range(10_000), count)
    ]


class Dedupe(unittest.TestCase):
    def job(self, contacts, seconds):
        file = Path(self.enterContext(tempfile.TemporaryDirectory()), "contacts.json")
        file.write_text(json.dumps(contacts), "utf-8")
        # In processor time, which a busy machine does not stretch.
        limited = f'ulimit -t {seconds}; exec "$0" -m crm.dedupe "$1"'
        return json.loads(subprocess.check_output(["sh", "-c", limited, sys.executable, file]))

    def test_the_output_is_the_same(self):
        for seed in range(10):
            contacts = messy(random.Random(seed), 60)
            self.assertEqual(dedupe.merge(contacts), list(expected(contacts)))

    def test_a_large_customer(self):
        # Half are strangers, and half are one long chain of shared addresses and numbers.
        contacts = [
            {
                "id": n,
                "email": f"{n // 2}@example.com",
                "phone": f"{(n + 1) // 2:010}",
                "tags": [f"t{n}"],
            }
            for n in range(50_000)
        ] + [{"id": n, "email": f"{n}@example.org"} for n in range(50_000, 100_000)]
        self.assertEqual(len(self.job(contacts[:2_500] + contacts[-2_500:], 2)), 2_501)
        people = self.job(contacts, 15)
        self.assertEqual((len(people), people[0]["ids"]), (50_001, list(range(50_000))))
