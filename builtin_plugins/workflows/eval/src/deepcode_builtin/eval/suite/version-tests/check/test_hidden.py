"""The agent's tests must pass on the module, and fail on each of these faulty rewrites."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

FAULTS = [
    ("(0|[1-9]\\d*)", "(\\d+)"),
    ('"v?{', '"{'),
    ("(?:\\+[\\w.]+)?", ""),
    ("fullmatch", "match"),
    ('(0, int(p), "")', "(0, 0, p)"),
    ("(1, 0, p)", "(-1, 0, p)"),
    ("release, pre is None, parts", "release, pre is not None, parts"),
    ("pre is None, parts", "pre is None, parts[:1]"),
    ("compare(version, wanted) == 0", "compare(version, wanted) >= 0"),
    ("fixed = 2 if", "fixed = 1 if"),
    ("1 if floor[0] else 2 if floor[1] else 3", "1"),
    ("2 if floor[1] else 3", "2"),
    ("return pre is None and ", "return "),
    ("release >= floor", "release > floor"),
    ("release >= floor and ", ""),
    ("key=_key, ", ""),
    (", default=None", ""),
]


def passes(source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "versions.py").write_text(source, "utf-8")
        shutil.copy("test_versions.py", folder)
        argv = [sys.executable, "-S", "-m", "unittest", "-f", "test_versions"]
        return subprocess.run(argv, cwd=folder, capture_output=True).returncode == 0


class Tests(unittest.TestCase):
    def test_they_pass_and_catch_every_fault(self):
        source = Path("versions.py").read_text("utf-8")
        self.assertTrue(all(source.count(old) == 1 for old, _ in FAULTS), "the module was changed")
        self.assertTrue(passes(source), "the tests fail on the module as it is")
        self.assertEqual([fault for fault in FAULTS if passes(source.replace(*fault))], [])
        self.assertTrue(passes(source.replace("_key", "_order")), "they rely on private names")
