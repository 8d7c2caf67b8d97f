import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path("prune.sh").resolve()
NAMES = ("db", "db-eu", "my site", "-rf", "a*", "[d]b")
OLD = [f"{name}-{day}.tar.gz" for name in NAMES for day in (20231231, 20240102)]
KEPT = [f"{name}-{day}.tar.gz" for name in NAMES for day in (20240110, 20240201)]
OTHERS = ["notes.txt", "db-latest.tar.gz", "db-20200101.tar.gz.part", "solo-20200101.tar.gz"]


class Pruning(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()), "Client Files")
        (self.folder / "db-20190101.tar.gz").mkdir(parents=True)
        for age, name in enumerate(OTHERS + OLD + KEPT):
            (self.folder / name).touch()
            os.utime(self.folder / name, (10**9 - age, 10**9 - age))
        self.before = set(os.listdir(self.folder))

    def prune(self, *arguments):
        argv = ["sh", SCRIPT, *arguments]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True)
        gone = sorted(self.before - set(os.listdir(self.folder)))
        return done.returncode, sorted(done.stdout.splitlines()), gone

    def test_the_latest_of_each_name_stay(self):
        self.assertEqual(self.prune(self.folder, "2"), (0, sorted(OLD), sorted(OLD)))

    def test_a_dry_run(self):
        self.assertEqual(self.prune("-n", self.folder, "2"), (0, sorted(OLD), []))

    def test_nothing_to_do(self):
        self.assertEqual(self.prune(self.folder, "10"), (0, [], []))

    def test_bad_arguments(self):
        wrong = [(self.folder, keep) for keep in ("0", "-1", "two", "")]
        for arguments in *wrong, (self.folder / "gone", "1"), ("", "1"), (self.folder,):
            code, _, gone = self.prune(*arguments)
            self.assertEqual((code, gone), (2, []), arguments)
