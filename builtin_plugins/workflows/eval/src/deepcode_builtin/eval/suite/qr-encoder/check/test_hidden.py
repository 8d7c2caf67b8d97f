"""The symbols are read by ZXing-C++, which shares nothing with the project."""

import ast
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import zxingcpp
from PIL import Image, ImageOps

BARE = [sys.executable, "-S", "-E"]
# From the standard: what fits in a version and level, as digits, alphanumerics and bytes.
CAPACITIES = {
    (1, "L"): (41, 25, 17),
    (1, "H"): (17, 10, 7),
    (9, "M"): (432, 262, 180),
    (10, "Q"): (364, 221, 151),
}
LARGEST = (7089, 4296, 2953)


def encode(cases):
    argv = [*BARE, Path(__file__).with_name("drive.py")]
    return ast.literal_eval(subprocess.check_output(argv, input=ascii(cases), text=True))


def picture(rows):
    pixels = "".join(rows).encode().translate(bytes.maketrans(b"01", b"\xff\x00"))
    image = ImageOps.expand(Image.frombytes("L", (len(rows), len(rows)), pixels), 4, 255)
    return image.resize((image.width * 2, image.height * 2), Image.Resampling.NEAREST)


class Symbols(unittest.TestCase):
    def read(self, cases):
        """Check that each symbol holds its data, and return their versions and masks."""
        found = []
        for (data, options), outcome in zip(cases, encode(cases), strict=True):
            about = f"{data[:20]!r} ({len(data)}), {options}"
            self.assertIsInstance(outcome, tuple, about)
            version, level, mask, rows = outcome
            seen = zxingcpp.read_barcode(picture(rows), zxingcpp.QRCode, is_pure=True)
            self.assertIsNotNone(seen, f"unreadable: {about}")
            self.assertEqual(seen.bytes, data.encode() if isinstance(data, str) else data, about)
            told = {"version": version, "level": level, "mask": mask}
            self.assertEqual(told, told | {"level": "M"} | options, about)
            extra = seen.extra
            facts = int(extra["Version"]), extra["ECLevel"], extra["DataMask"], extra["UEC"]
            self.assertEqual(facts, (version, level, mask, 1), about)  # UEC: unused correction
            self.assertFalse(extra.get("IsMirrored"), about)
            self.patterns(rows, version, about)
            found.append((version, mask))
        return found

    def patterns(self, rows, version, about):
        """What a decoder can do without on a clean image, and needs on a scratched one."""
        columns, side = list(map("".join, zip(*rows, strict=True))), len(rows)
        timing = "10" * ((side - 16) // 2) + "1"
        self.assertEqual(
            (rows[6][8:-8], columns[6][8:-8], rows[-8][8]), (timing, timing, "1"), about
        )
        corner = rows[8][:6] + rows[8][7:9] + columns[8][7] + columns[8][5::-1]
        self.assertEqual(corner, columns[8][:-8:-1] + rows[8][-8:], f"format copies: {about}")
        if version >= 2:
            mark = ["11111", "10001", "10101", "10001", "11111"]
            self.assertEqual([row[-9:-4] for row in rows[-9:-4]], mark, about)
        if version >= 7:
            one, other = ("".join(line[-11:-8] for line in half[:6]) for half in (rows, columns))
            self.assertEqual((one, int(one[:11:-1], 2)), (other, version), about)

    def test_every_version_level_and_mask(self):
        dice = random.Random(1)
        self.read(
            [
                (dice.randbytes(7 * v), {"version": v, "level": level, "mask": (v + n) % 8})
                for v in range(1, 41)
                for n, level in enumerate("LMQH")
            ]
        )

    def test_modes_and_chosen_masks(self):
        texts = [
            "0",
            "007",
            "12345678",
            "HELLO WORLD $%*+-./:",
            "hello",
            "二维码 🙂",
            "１２３",
            "²",
        ]
        texts += [f"https://example.com/{n * 7919}" for n in range(12)]
        found = self.read([(text, {}) for text in [*texts, b"\x00\xff", b"123"]])
        self.assertGreater(len({mask for _, mask in found}), 2)
        self.assertEqual(encode([("", {})])[0][0], 1)

    def test_the_smallest_version_is_chosen(self):
        for (version, level), sizes in CAPACITIES.items():
            cases = [
                (letter * (size + more), {"level": level, "mask": 0})
                for letter, size in zip("7Az", sizes, strict=True)
                for more in (0, 1)
            ]
            self.assertEqual([found for found, _ in self.read(cases)], [version, version + 1] * 3)

    def test_limits(self):
        options = {"level": "L", "mask": 3}
        full = [letter * size for letter, size in zip("7Az", LARGEST, strict=True)]
        self.read([(text, options) for text in full])
        self.read([(text[:700], options | {"version": v}) for text in full for v in (26, 27)])
        long = [(text + text[0], options) for text in full] + [("z" * 15, {"version": 1})]
        self.assertEqual(encode(long), ["too long"] * 4)
        bad = [{"level": "X"}, {"version": 0}, {"version": 41}, {"mask": 8}, {"mask": -1}]
        self.assertEqual(encode([("a", options) for options in bad]), ["bad"] * 5)

    def test_the_command_writes_a_png(self):
        file = Path(self.enterContext(tempfile.TemporaryDirectory()), "label.png")
        argv = [*BARE, "-m", "qr", "-o", file, "--level", "H", "--scale", "3"]
        subprocess.run([*argv, "标签 42"], check=True)
        with Image.open(file) as image:
            seen = zxingcpp.read_barcode(image.convert("L"))
            self.assertEqual((image.size, image.convert("L").getpixel((0, 0))), ((99, 99), 255))
        self.assertEqual((seen.bytes.decode(), seen.extra["ECLevel"]), ("标签 42", "H"))
        failed = subprocess.run([*argv, "z" * 3000], capture_output=True, text=True)
        self.assertEqual((failed.returncode, len(failed.stderr.splitlines())), (1, 1))
